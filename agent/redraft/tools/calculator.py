"""Arithmetic on a syntax tree. Nothing is executed, and the size of every number is bounded."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from pydantic import Field

from redraft.tools.tool import Arguments, Tool, ToolEnvironment, ToolError, ToolResult

# Fractions keep 0.1 + 0.2 exact; floats appear only where a result is irrational.
Number = Fraction | float

MAX_LENGTH = 500
_MAX_BITS = 4000  # About 1,200 digits.
_MAX_COUNT = 5000
_TOO_LARGE = "A number in that calculation is too large."
_SYMBOLS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "π": "pi"})
_GROUPED_NUMBER = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!,?\d)")
_CONSTANTS = {"pi": math.pi, "e": math.e}


class CalculatorArguments(Arguments):
    expression: str = Field(description="For example: (12.5 + 7) * 3 / sqrt(2)")


def make(environment: ToolEnvironment) -> Tool:
    async def run(arguments: CalculatorArguments) -> ToolResult:
        return ToolResult(f"{arguments.expression} = {calculate(arguments.expression)}")

    description = (
        "Work out one arithmetic expression. It knows + - * / // % ^ (power), brackets, pi, e "
        f"and {', '.join(_FUNCTIONS)}. log is natural; angles are in radians."
    )
    return Tool.typed("calculator", description, CalculatorArguments, run, timeout=10)


def calculate(expression: str) -> str:
    """The value of an expression as text. Raises ToolError for anything but arithmetic."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters.")
    text = " ".join(expression.translate(_SYMBOLS).split()).rstrip("= ")
    if _GROUPED_NUMBER.search(text):
        if re.search(r"[a-z]\w* ?\(", text):
            raise ToolError("Leave out thousands separators, and put a space after each comma.")
        text = _GROUPED_NUMBER.sub(lambda match: match[0].replace(",", ""), text)
    try:
        return _show(_evaluate(ast.parse(text, mode="eval").body, text))
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except OverflowError:
        raise ToolError(_TOO_LARGE) from None
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError("That is not an arithmetic expression.") from None
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ToolError(f"That can't be worked out: {error}.") from None


def _evaluate(node: ast.expr, text: str) -> Number:
    match node:
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            return _bounded(value)
        case ast.Constant(value=float()):
            written = Decimal(ast.get_source_segment(text, node) or "")
            if abs(written.adjusted()) > _MAX_BITS:
                raise ToolError(_TOO_LARGE)
            return _bounded(Fraction(written))
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, text)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _evaluate(operand, text)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _bounded(_OPERATORS[type(op)](_evaluate(left, text), _evaluate(right, text)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            return _bounded(_FUNCTIONS[name](*(_evaluate(each, text) for each in args)))
    raise ToolError(f"Only arithmetic is allowed, not: {ast.get_source_segment(text, node)}")


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _bounded(value: Number | int | complex) -> Number:
    if isinstance(value, int | Fraction):
        if _bits(Fraction(value)) > _MAX_BITS:
            raise ToolError(_TOO_LARGE)
        return Fraction(value)
    if isinstance(value, complex):
        raise ToolError("The result is not a real number.")
    if not math.isfinite(value):
        raise ToolError(_TOO_LARGE)
    return value


def _power(base: Number, exponent: Number) -> Number:
    exact = isinstance(base, Fraction) and _bits(base) * abs(Fraction(exponent)) <= _MAX_BITS
    return base**exponent if exact else float(base) ** float(exponent)


def _whole(value: Number, limit: float = math.inf) -> int:
    if value != int(value):
        raise ToolError("That function needs whole numbers.")
    if abs(int(value)) > limit:
        raise ToolError(_TOO_LARGE)
    return int(value)


def _round(value: Number, places: Number = Fraction(0)) -> Fraction:
    """Halves round away from zero, as they do at school and in spreadsheets."""
    scale = Fraction(10) ** _whole(places, 100)
    rounded = math.floor(abs(Fraction(value)) * scale + Fraction(1, 2)) / scale
    return -rounded if value < 0 else rounded


def _show(value: Number) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if value.denominator == 1:
        return str(value.numerator)
    digits = Context(prec=20).divide(value.numerator, value.denominator)
    if digits == value:
        return f"{digits:g}"
    return f"{digits:g} (rounded{f' from {value}' if _bits(value) < 40 else ''})"


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "round": _round,
    "min": min,
    "max": max,
    "factorial": lambda n: math.factorial(_whole(n, _MAX_COUNT)),
    "comb": lambda n, k: math.comb(_whole(n, _MAX_COUNT), _whole(k, _MAX_COUNT)),
    "gcd": lambda *values: math.gcd(*map(_whole, values)),
    **{
        name: getattr(math, name)
        for name in ("floor", "ceil", "sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan")
    },
}

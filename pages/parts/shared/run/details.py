"""A run's detail on demand: figures by round, each call's exact messages, and the graph."""

import json

import streamlit as st

from parts.shared.text import count, escape, format_cost, format_seconds
from redraft.core.records import Call, Message, Run, total_cost
from redraft.core.wording import critic_score_label, round_label, score_label
from redraft.render.diagram import graph_svg
from redraft.strategies import find_strategy


def show_details(run: Run, key: str) -> None:
    sections = [
        ("Score, cost and time by round", "table_chart", _show_figures, run.rounds or run.calls),
        (f"Exact messages of {count(len(run.calls), 'call')}", "forum", _show_calls, run.calls),
        ("How this strategy works", "account_tree", _show_graph, run.source != "import"),
    ]
    with st.container(gap="xsmall"):
        for title, icon, show, wanted in sections:
            if not wanted:
                continue
            section = st.expander(
                title, icon=f":material/{icon}:", key=f"{icon}-{key}", on_change="rerun"
            )
            if section.open:
                with section:
                    show(run, key)


def _show_figures(run: Run, _key: str) -> None:
    own_calls = [call for call in run.calls if call.scorer is None]
    rows = []
    for each in run.rounds:
        calls = [call for call in own_calls if call.round == each.round]
        row = {"Round": round_label(run, each)}
        row["Critic's score"] = critic_score_label(each) or "–"
        scores = {f"Score: {s.scorer}": score_label(s) for s in run.scores if s.round == each.round}
        rows.append(row | _effort(calls) | scores)
    if others := [call for call in own_calls if call.round not in range(len(run.rounds))]:
        rows.append({"Round": "Other calls"} | _effort(others))
    rows.append({"Round": "Whole run"} | _effort(own_calls) | {"Time": format_seconds(run.seconds)})
    columns = list(dict.fromkeys(name for row in rows for name in row))
    st.dataframe([{name: row.get(name, "") for name in columns} for row in rows], hide_index=True)
    st.caption(
        "A round includes its critique and tools. Models charge by the token, which is about three "
        "quarters of a word. Scoring is left out of these figures."
    )


def _effort(calls: list[Call]) -> dict[str, str]:
    answered = [call for call in calls if call.role != "tool" and not call.error]

    def tokens(counts: list[int | None]) -> str:
        return "unknown" if None in counts else f"{sum(filter(None, counts)):,}"

    if not calls:
        return dict.fromkeys(("Tokens read", "Tokens written", "Cost", "Time"), "–")
    return {
        "Tokens read": tokens([call.input_tokens for call in answered]),
        "Tokens written": tokens([call.output_tokens for call in answered]),
        "Cost": format_cost(total_cost(calls)),
        "Time": format_seconds(sum(call.seconds for call in calls)),
    }


def _show_calls(run: Run, key: str) -> None:
    position = st.selectbox(
        "Call",
        range(len(run.calls)),
        format_func=lambda at: f"{at + 1}. {_call_title(run, run.calls[at])}",
        key=f"call-{key}",
    )
    call = run.calls[position]
    facts = [f"{name}: {value}" for name, value in _effort([call]).items()]
    facts += [f"Endpoint: {call.endpoint}"] * bool(call.endpoint)
    facts += [f"Ended by: {call.finish_reason}"] * bool(call.finish_reason)
    facts += ["From the cache, with its original cost and time"] * call.cached
    st.caption(escape(" · ".join(facts)))
    blocks = [(f"Sent: {each.get('role', 'arguments')}", _text_of(each)) for each in call.messages]
    blocks += [("Reply", call.reply)] * bool(call.reply)
    blocks += [(f"Asked for {request.name}", request.arguments) for request in call.tool_requests]
    blocks += [("Error", call.error)] if call.error else []
    for title, text in blocks:
        with st.container(gap="xxsmall"):
            st.caption(escape(title))
            st.code(text, language=None, wrap_lines=True)
    if call.parameters:
        st.caption("Parameters")
        st.json(call.parameters, expanded=False)


def _call_title(run: Run, call: Call) -> str:
    parts = [call.role.capitalize(), call.scorer, call.model, "failed" if call.error else None]
    if call.round is not None and call.round < len(run.rounds):
        parts.insert(0, round_label(run, run.rounds[call.round]))
    return " · ".join(filter(None, parts))


def _text_of(message: Message) -> str:
    if set(message) <= {"role", "content"} and isinstance(message.get("content"), str):
        return message["content"]
    return json.dumps(message, ensure_ascii=False, indent=2)


def _show_graph(run: Run, key: str) -> None:
    strategy = find_strategy(run.variant.strategy)
    st.caption(f"**{strategy.title}.** {escape(strategy.description)}")
    picture = graph_svg(strategy, run.variant)
    st.image(picture, alt=f"The steps of the {strategy.name} strategy")
    st.download_button(
        "Download the picture",
        picture,
        f"{strategy.name}.svg",
        "image/svg+xml",
        key=f"graph-{key}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )

import datetime
import json

import pytest

from redraft.tables import ChoiceNeeded, TableError, read_table
from support.workbooks import raw_workbook, text_row, workbook

HINTS = ["question", "expected"]


def grid(content, name="sheet.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    table = read_table(data, name=name, **{"hints": HINTS} | options)
    return [table.columns, *(list(row.cells.values()) for row in table)]


@pytest.mark.parametrize(
    "text",
    [
        'question,expected\n"a, b",1\nc,2\n',
        "question;expected\r\na, b;1\r\nc;2",
        "question\texpected\ra, b\t1\rc\t2\r",
        "question|expected\na, b|1\nc|2\n",
        "| question | expected |\n|---|:---:|\n| a, b | 1 |\n| c | 2 |\n",
        "sep=;\nquestion;expected\na, b;1\nc;2\n",
        'question , expected\n  "a, b" , 1\n c , 2 \n',
        'question,expected,,\n"a, b",1,,\n,,,\nc,2,,\n\n\n',
        '"question","expected"\n"a, b","1"\n"c","2"\n',
        "Questions\nquestion;expected\na, b;1\nc;2\n",
        'Report;;\nOwner:;Support;\n;;\nquestion;expected;\n"a, b";1;\nc;2;\n',
        '# exported, by hand, today\nquestion,expected\n"a, b",1\nc,2\n',
        '```csv\nquestion,expected\n"a, b",1\nc,2\n```\n',
        'question,expected\n"a, b",1\nquestion,expected\nc,2\n',
        ',question,expected\n0,"a, b",1\n1,c,2\n',
        '[{"question": "a, b", "expected": 1}, {"expected": 2, "question": "c"}]',
        '{"name": "x", "cases": [{"question": "a, b", "expected": 1},\n'
        '{"question": "c", "expected": 2}]}',
        '{"question": "a, b", "expected": 1}\r\n\r\n// note\n{"question": "c", "expected": "2"}',
        '```json\n[{"question": "a, b", "expected": 1},\n{"question": "c", "expected": 2}]\n```',
    ],
)
def test_the_same_sheet_however_it_is_saved(text):
    assert grid(text) == [["question", "expected"], ["a, b", "1"], ["c", "2"]]


@pytest.mark.parametrize("title", ["", "Things to ask\n", "Things, to ask\n\n"])
def test_a_single_column_keeps_its_commas_and_quotes(title):
    text = f'{title}Question\nHello, who is there?\n"Refund" means what; anything?\n"One, two"\n'
    assert grid(text)[1:] == [
        ["Hello, who is there?"],
        ['"Refund" means what; anything?'],
        ["One, two"],
    ]


def test_a_cell_that_says_question_is_not_taken_for_the_header():
    assert grid("ticket,kind\nhello,question\nbye,praise\n")[0] == ["ticket", "kind"]


def test_a_title_that_says_question_is_not_taken_for_the_header():
    assert grid("Question\n\nticket,kind\nhello,x\nbye,y\n")[0] == ["ticket", "kind"]


def test_the_header_can_be_named_or_absent():
    assert grid("a,b\nc,d\ne,f\n", header_row=2) == [["c", "d"], ["e", "f"]]
    assert grid("a\tb\nc\td\n", header_row=0) == [["Column 1", "Column 2"], ["a", "b"], ["c", "d"]]
    assert grid("Hi, you\nBye\n", header_row=0) == [["Column 1"], ["Hi, you"], ["Bye"]]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    table = read_table(
        b'Title\n\nquestion,n\n"two\nlines",1\n\nlast,2\n', name="f.csv", hints=HINTS
    )
    assert [table.where(row, "n") for row in table] == [
        'f.csv, row 4, column "n"',
        'f.csv, row 6, column "n"',
    ]


def test_columns_are_found_whatever_their_case_and_spacing():
    table = read_table(b"Case ID, HUMAN_score ,x,X\n1,2,3,4\n")
    assert table.find("nothing", "case_id") == "Case ID"
    assert table.require("human score") == "HUMAN_score"
    with pytest.raises(TableError, match='2 columns called "x"'):
        table.find("x")
    with pytest.raises(TableError, match=r'no column called "judge".*"Case ID"'):
        table.require("judge")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (name, "Café €5 東京")
            for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")
        ),
        ("cp1252", "Zoë’s crème brûlée costs £4 in Málaga – größer?"),
        ("mac-roman", "Where is my café order, Zoë?"),
        ("cp1251", "Здравствуйте, где мой заказ? Я жду его уже три недели и хочу вернуть деньги."),
        ("cp932", "注文した商品がまだ届きません。いつ届くか教えてください。"),
        ("gb18030", "我的订单在哪里？我已经等了三个星期了，请给我退款。"),
        ("cp1250", "Gdzie jest moja przesyłka? Proszę o zwrot pieniędzy, dziękuję."),
        ("cp1250", "Kde je moje zásilka? Děkuji, přijde příští týden?"),
        ("cp1254", "Siparişim nerede? Teşekkürler, çok acil."),
        ("cp949", "제 주문은 어디에 있나요? 환불해 주세요."),
        ("utf-8", "\x1b[31mred\x1b[0m"),
    ],
)
@pytest.mark.parametrize("english_rows", [0, 3000])
def test_an_encoding_is_detected_however_much_english_comes_first(encoding, text, english_rows):
    english = "Where is the order that I placed?\tyes\n" * english_rows
    data = f'question\texpected\n{english}"{text}"\tyes\n'.encode(encoding)
    table = read_table(data, hints=HINTS)
    assert list(table)[-1]["question"] == text
    assert ["--encoding" in note for note in table.notes] == [True] * ("utf" not in encoding)


def test_an_accent_is_found_at_the_end_of_one_long_line():
    records = [{"question": "Where is it?"}] * 9000 + [{"question": "Où est mon café ?"}]
    data = json.dumps(records, ensure_ascii=False).encode("cp1252")
    assert grid(data)[-1] == ["Où est mon café ?"]


def test_a_chosen_encoding_overrules_a_guess_but_not_a_byte_order_mark():
    for saved_as in ("cp850", "utf-8-sig", "utf-16"):
        table = read_table("question\nGröße\n".encode(saved_as), encoding="cp850")
        assert ([row["question"] for row in table], table.notes) == (["Größe"], [])
    with pytest.raises(TableError, match="line 3 is not valid UTF-8"):
        grid("question\ncafé\n".encode() + b"th\xe9\n", encoding="utf-8")
    with pytest.raises(TableError, match='no encoding called "ansi-ish"'):
        grid("question\nWhy?\n", encoding="ansi-ish")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\t\n", "is empty"),
        (b"question,expected\nHello, you,1\n", "row 2 has 3 cells.*comma"),
        (b'question,expected\na,1\n"Open,2\nb,3\n', "row 3 opens a quote"),
        (b'question,expected\n"Open,2\nb,"3"\n', "row 2 opens a quote"),
        ("question\ncafé\nthé".encode()[:-1], "line 3 is not valid UTF-8"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"old \(.xls\)"),
        (b"%PDF-1.7", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a sheet"),
        (b"PK\x03\x04broken", "damaged"),
        (b'{"a": 1}\n{"a": }\n', "line 2 is not valid JSON"),
        (b'[{"a": 1},\n{"a": 2}', "line 2 is not valid JSON"),
        (b'[{"a": 1, "a": 2}]', "given twice"),
        (b'[{"a": 1}, 7]', "item 2 is not an object"),
        (b'[{"a": "\\ud83d"}]', "half of a Unicode character"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(TableError, match=message):
        grid(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TableError, match=r"Cannot read .*gone\.csv"):
        read_table(tmp_path / "gone.csv")


def test_json_records_that_straddle_what_is_read_at_once():
    records = [{"question": "é" * (n * 7919 % 90_000), "expected": n * 1.5} for n in range(1, 30)]
    rows = grid(json.dumps({"cases": records}, indent=1), "big.json")[1:]
    assert rows == [[each["question"], str(each["expected"])] for each in records]


def test_a_workbook_gives_values_as_their_owner_sees_them():
    def style(book):
        book["S"]["B3"].number_format = "000"
        book["S"]["B4"].number_format = "0%"

    day = datetime.date(2026, 3, 4)
    values = ["007", 7, 0.07, 42.0, 0.1 + 0.2, day, datetime.time(9, 30), True, "NA", 10**15 + 1]
    data = workbook(style, S=[HINTS, *(["q", value] for value in values)])
    assert [row[1] for row in grid(data)[1:]] == [
        "007", "007", "7%", "42", "0.3", "2026-03-04", "09:30:00", "TRUE", "NA", "1000000000000001",
    ]  # fmt: skip


def test_shared_rich_text_and_excel_escapes():
    texts = "<si><r><t>Two </t></r><r><t>runs_x000D_</t></r><rPh><t>sound</t></rPh></si>"
    data = raw_workbook(text_row("question") + '<row><c t="s"><v>0</v></c></row>', texts=texts)
    assert grid(data)[1] == ["Two runs\r"]


def test_a_cell_merged_down_a_column_belongs_to_each_row():
    rows = [["question", "context"], ["a", "policy"], ["b"], ["c"]]
    data = workbook(lambda book: book["S"].merge_cells("B2:B3"), S=rows)
    assert grid(data)[1:] == [["a", "policy"], ["b", "policy"], ["c", ""]]


def test_a_formula_gives_its_result_and_is_refused_without_one():
    saved = text_row("question") + '<row><c t="str"><f>A9</f><v>Hello</v></c></row>'
    assert grid(raw_workbook(saved))[1] == ["Hello"]
    with pytest.raises(TableError, match="cell A2 is a formula with no saved result"):
        grid(workbook(S=[["question"], ["=1+1"]]))


def test_the_sheet_with_the_expected_columns_is_chosen():
    data = workbook(Notes=[["Read me first"]], Empty=[], Cases=[["A title"], [], HINTS, ["a", "b"]])
    table = read_table(data, hints=HINTS)
    assert (table.sheet, table.columns) == ("Cases", HINTS)
    assert '"Cases"' in table.notes[0]


def test_sheets_that_could_both_be_meant_are_a_question():
    sheets = {"March": [HINTS, ["a", "b"]], "April": [["question"], ["c"]]}
    with pytest.raises(ChoiceNeeded, match='"March", "April"') as raised:
        grid(workbook(**sheets))
    assert raised.value.option == "sheet"
    assert grid(workbook(**sheets), sheet="april")[1] == ["c"]
    hidden = workbook(lambda book: setattr(book["April"], "sheet_state", "hidden"), **sheets)
    assert grid(hidden)[1] == ["a", "b"]

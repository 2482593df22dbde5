import pytest

from redraft.core.decoding import UNICODE, decode


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ['{"note": "plain"}', '{"note": "café 東京"}\r\n' * 9000], ids=len)
def test_unicode_is_read_with_or_without_a_byte_order_mark(encoding, text):
    assert decode(text.encode(encoding)) == text


def test_a_code_page_is_read_only_where_it_is_allowed():
    data = '{"note": "£5"}'.encode("cp1252")
    assert decode(data, ["cp1252"]) == '{"note": "£5"}'
    with pytest.raises(UnicodeError):
        decode(data)

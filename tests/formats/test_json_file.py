import json

import pytest

from ctxtest.formats.json_file import JsonDialect, parse_json


def test_comments_and_commas_go_and_strings_stay():
    text = '{ // one\n "a": "x//y,]/*", /* two\n */ "b": [1, ], }'
    assert parse_json(text, JsonDialect(comments=True, trailing_commas=True)) == {"a": "x//y,]/*", "b": [1]}


@pytest.mark.parametrize("text", ['/*\n*/ {"a": 1,}', "\n[NaN]"])
def test_an_error_has_the_files_own_line(text):
    with pytest.raises(json.JSONDecodeError) as caught:
        parse_json(text, JsonDialect(comments=True, trailing_commas=False))
    assert caught.value.lineno == 2

"""Records as platforms and statistics programs write them: nested, listed, flagged, or in another form."""

import json
import sys
import uuid
import zipfile
from datetime import datetime
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.ingest.readers.reader import read_table
from tests.support.logs import dropped, loaded, write

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAY = "2023-05-01"
TIE = "follower,followee,time"


def micros(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds() * 1e6


def saved(folder, form, rows):
    """Records in each of the ways that chirplab scans them."""
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    if form == "pandas":
        return pd.DataFrame(rows)
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), folder / "log.parquet")
        return folder / "log.parquet"
    content = {"jsonl": lines, "json": json.dumps(rows, indent=1), "zst": zstd.compress(lines.encode())}
    return write(folder / f"log.{form}", content[form])


FORMS = ["jsonl", "json", "zst", "parquet", "pandas"]
TWEETS = [
    {"user": {"id": 1700000000000000001, "Screen Name": "ann"}, "time": DAY, "record": {"text": '{"a": 1}'}}
    | {"entities": {"mentions": [{"name": "bob"}, {"name": "cat"}]}, "to": ["bob", "cat"]},
    {"user": {"id": 2, "Screen Name": "bob"}, "time": DAY, "record": {"text": "hi"}}
    | {"entities": {"mentions": []}, "to": []},
]


@pytest.mark.parametrize("form", FORMS)
def test_dotted_paths_reach_into_records_and_their_lists(tmp_path, form):
    log = saved(tmp_path, form, TWEETS)
    posts = read_table(log, "posts", columns={"agent": "user.id", "text": "record.text"})
    assert posts.select("agent", "text").rows() == [("1700000000000000001", '{"a": 1}'), ("2", "hi")]
    for followee in ("entities.mentions.name", "to"):
        ties = read_table(log, "follows", columns={"follower": "user.screen_name", "followee": followee})
        assert ties.select("follower", "followee").rows() == [("ann", "bob"), ("ann", "cat")]


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_list_or_record_is_never_an_id_or_a_text(tmp_path, form):
    log = saved(tmp_path, form, TWEETS)
    for columns, message in [
        ({}, "no column 'agent', 'text'.*record.text.*--columns agent=user.id"),
        ({"agent": "user.id", "text": "record"}, "'record' holds records.*--columns text=record.text"),
        ({"agent": "user.id", "text": "to"}, "(row|line) 1 .*has a list or record as its text"),
        ({"agent": "to", "text": "record.text"}, "(row|line) 1 .*agent .* is a list or record, not an id"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(log, "posts", columns=columns)


def test_lists_that_pandas_wrote_to_csv(tmp_path):
    rows = f"a,\"['b', 'c']\",{DAY}\nb,[],{DAY}\nc,\"[1, 2]\",{DAY}\nd,[deleted],{DAY}\n"
    ties = read_table(write(tmp_path / "f.csv", f"{TIE}\n{rows}"), "follows")
    assert ties["followee"].to_list() == ["b", "c", "1", "2", "[deleted]"]


def test_zstd_with_reddits_long_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    packed = packer.compress(b'{"agent": "ann", "time": 1682935200, "text": "Tea."}\n') + packer.flush()
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(packed)
    assert read_table(write(tmp_path / "RC_2023-05.zst", packed), "posts")["text"].to_list() == ["Tea."]


def workbook(path, **sheets):
    """The least that makes an .xlsx file. A datetime is a serial number in a cell of the date style."""

    def cell(value):
        if isinstance(value, datetime):
            return f'<c s="1"><v>{(value - datetime(1899, 12, 30)).total_seconds() / 86400}</v></c>'
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    sheet_type = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as book:
        link = f'<Relationship Id="w" Type="{sheet_type}officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{names}</sheets></workbook>")
        links = "".join(
            f'<Relationship Id="{name}" Type="{sheet_type}worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        styles = '<xf numFmtId="0"/><xf numFmtId="22"/>'
        book.writestr("xl/styles.xml", f"<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return path


def test_workbooks(tmp_path):
    noon = datetime(2023, 5, 1, 12)
    rows = [["Our posts"], ["agent", "time", "text"], [7, noon, 'two\n"lines"'], ["bob", DAY, 42]]
    book = workbook(tmp_path / "book.xlsx", notes=[["See the next sheet"]], Sheet2=rows, unused=[])
    assert read_table(book, "posts").rows() == [
        ("7", micros(f"{DAY} 12:00"), 'two\n"lines"'),
        ("bob", micros(DAY), "42"),
    ]
    with pytest.raises(InputError, match=r"several sheets: notes, Sheet2. Name the one to read 'scores'"):
        read_table(book, "scores")
    with pytest.raises(InputError, match=r"row 5: agent .* is not an exact id"):
        read_table(workbook(book, only=[*rows, [1.7e18, DAY, "x"]]), "posts")


def test_uuids_are_ids(tmp_path):
    name = uuid.UUID(int=2**127 + 255)
    rest = {"time": [DAY], "text": ["a"]}
    pq.write_table(pa.table({"agent": pa.array([name.bytes], pa.uuid()), **rest}), tmp_path / "log.parquet")
    for source in (
        {"agent": [name], **rest},
        pd.DataFrame({"agent": [name], **rest}),
        pq.read_table(tmp_path / "log.parquet"),
        tmp_path / "log.parquet",
    ):
        assert read_table(source, "posts")["agent"].to_list() == [str(name)]


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2009", "\u3000"])
def test_any_space_in_a_time(tmp_path, space):
    times = ["2023-05-13 14:30:00", "\u200e5/13/2023, 2:30:00 PM", "13 May 2023 14:30 "]
    rows = "".join(f'a,b,"{time.replace(" ", space)}"\n' for time in times)
    read = read_table(write(tmp_path / "f.csv", f"{TIE}\n{rows}"), "follows")
    assert read["time"].to_list() == [micros(times[0])] * 3


@pytest.mark.parametrize(
    ("table", "name", "values", "column", "read"),
    [
        ("follows", "event_type", ["follow", "unfollow"], "action", ["follow", "unfollow"]),
        ("follows", "op", ["create", "delete"], "action", ["follow", "unfollow"]),
        ("follows", "isActive", ["TRUE", "FALSE"], "action", ["follow", "unfollow"]),
        ("follows", "unfollowed", ["0", "1"], "action", ["follow", "unfollow"]),
        ("follows", "unfollowed_at", ["", "2023-05-10"], "end_time", [None, micros("2023-05-10")]),
        ("follows", "terminus", ["NA", "13/05/2023"], "end_time", [None, micros("2023-05-13")]),
        ("follows", "count", ["1", "20"], "weight", [1, 20]),
        ("posts", "is_retweet", ["no", "yes"], "kind", ["original", "repost"]),
        ("posts", "retweeted_status_id", ["", "102"], "kind", ["original", "repost"]),
        ("posts", "tweet_type", ["tweet", "retweet"], "kind", ["original", "repost"]),
    ],
)
def test_a_column_that_would_change_the_study_is_mapped_or_passed_over_by_name(
    tmp_path, table, name, values, column, read
):
    header = {"follows": TIE, "posts": "agent,text,time"}[table]
    log = write(tmp_path / "log.csv", f"{header},{name}\n" + "".join(f"a,b,{DAY},{v}\n" for v in values))
    with pytest.raises(InputError, match=f"'{name}'.*{table}.{column}={name};.*{table}.{column}=none"):
        read_table(log, table)
    assert read_table(log, table, columns={column: name})[column].to_list() == read
    assert column not in read_table(log, table, columns={column: "none"}).columns


def test_columns_that_only_sound_alike_stop_nothing(tmp_path):
    ties = write(tmp_path / "f.csv", f"{TIE},type,count,deleted_at\na,b,{DAY},friend,1,\n")
    posts = {"agent": ["a"], "time": [DAY], "text": ["x"], "retweet_count": [9], "is_retweet": [False]}
    assert read_table(ties, "follows").height == read_table(posts, "posts").height == 1


def test_a_flag_is_never_guessed_from_another_word():
    ties = {"follower": ["a"], "followee": ["b"], "time": [DAY], "follow_status": ["ended"]}
    with pytest.raises(InputError, match="action 'ended' is none of follow, unfollow"):
        read_table(ties, "follows", columns={"action": "follow_status"})


def test_mastodons_boosts_are_records(tmp_path):
    log = saved(
        tmp_path, "jsonl", [{"agent": 1, "time": DAY, "text": "", "reblog": r} for r in (None, {"id": 5})]
    )
    with pytest.raises(InputError, match=r"posts.kind=reblog"):
        read_table(log, "posts")
    assert read_table(log, "posts", columns={"kind": "reblog"})["kind"].to_list() == ["original", "repost"]


@pytest.mark.parametrize(
    ("table", "header", "columns", "read"),
    [
        ("follows", "follower,followee,week", {}, "follower,followee,week"),
        ("follows", "follower,followee,week,time", {}, "follower,followee,time"),
        (
            "follows",
            "follower,followee,wave,time",
            {"week": "wave", "time": "none"},
            "follower,followee,week",
        ),
        ("scores", "agent,time,score,std_error", {}, "agent,time,score,std_error"),
        ("scores", "post_id,agent,time,score", {}, "post_id,score"),
        ("scores", "post_id,agent,week,score,n_posts", {}, "agent,week,score,n_posts"),
    ],
)
def test_the_first_form_that_a_header_fills_is_read(table, header, columns, read):
    frame = {name: [DAY if name == "time" else 1] for name in header.split(",")}
    assert read_table(frame, table, columns=columns).columns == read.split(",")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("follower,followee\na,b", r"no column 'time' \(it needs time; or week\)"),
        (f"{TIE},weight\na,b,{DAY},-1", "line 2: weight '-1' is less than 0"),
        (f"{TIE},weight\na,b,{DAY},", "line 2: weight is missing"),
        (f"{TIE},end_time\na,b,{DAY},2023-04-01", "line 2: end_time '2023-04-01' is less than time"),
        (f"{TIE},end_time\na,b,{DAY},soon", "line 2: end_time 'soon' is not a readable time"),
        (f"{TIE},action,tie_id\na,,{DAY},unfollow,k\na,,{DAY},follow,k", "line 3: followee is missing"),
        (f"{TIE},action,tie_id\na,,{DAY},unfollow,", "line 2: followee is missing"),
        (f"{TIE}\nNA,b,{DAY}", "follower is missing.*A bare NA"),
        (f"{TIE}\na,b,2023050109", "time '2023050109' is not a readable time"),
    ],
)
def test_bad_ties(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "f.csv", content), "follows")


def test_one_order_of_day_and_month_serves_both_times(tmp_path):
    ties = write(tmp_path / "f.csv", f"{TIE},end_time\na,b,13/04/2023,03/05/2023\n")
    assert read_table(ties, "follows")["end_time"].to_list() == [micros("2023-05-03")]


def test_post_ids_that_passed_through_pandas(tmp_path):
    frame = pd.DataFrame(
        {"agent": "a", "time": DAY, "text": "x", "post_id": [101, 102], "parent_id": [None, 101]}
    )
    for source in (frame, write(tmp_path / "p.csv", frame.astype({"post_id": float}).to_csv(na_rep="nan"))):
        assert read_table(source, "posts").select("post_id", "parent_id").rows() == [
            ("101", None),
            ("102", "101"),
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("mark", [",", "\t"])
def test_a_bare_na_is_missing_and_a_quoted_one_is_not(tmp_path, mark, encoding):
    path = write(tmp_path / "a.csv", '"agent","land"\n0,NA\n1,"NA"\n2,"the ""NA"" bloc"\n'.replace(",", mark))
    assert read_table(path, "agents", encoding=encoding)["land"].to_list() == [None, "NA", 'the "NA" bloc']


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("mark", "written", "texts"),
    [
        ("\t", ['"Never again', "plain", "he is 6'2\"", '"So" it is'], None),
        ("\t", ['"two\nlines"', '"a ""b"""', '"a\tb"'], ["two\nlines", 'a "b"', "a\tb"]),
        ("\t", [r'"said \"hi\" ok"'], ['said "hi" ok']),
        (",", [r'"said \"hi\" ok"', r'"\"a\", \\"'], ['said "hi" ok', '"a", \\']),
        (",", [r'"C:\"', r'"a\""b"'], ["C:\\", r"a\"b"]),
    ],
)
def test_ways_of_quoting(tmp_path, mark, written, texts, encoding):
    rows = [("agent", "time", "text"), *(("a", DAY, text) for text in written)]
    path = write(tmp_path / "p.txt", "".join(mark.join(row) + "\n" for row in rows))
    assert read_table(path, "posts", encoding=encoding)["text"].to_list() == (texts or written)


@pytest.mark.slow
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.lists(st.text('a,"\\\n\tNA', min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    st.sampled_from(",\t"),
)
def test_whatever_pandas_writes_comes_back(tmp_path_factory, texts, mark):
    table = pd.DataFrame({"agent": "a", "time": DAY, "text": texts}).to_csv(sep=mark, index=False)
    path = write(tmp_path_factory.mktemp("log") / "p.csv", table)
    for encoding in ("utf-8", "cp1252"):
        assert read_table(path, "posts", encoding=encoding)["text"].to_list() == texts


def test_thousands_in_an_attribute(tmp_path):
    path = write(tmp_path / "a.csv", 'agent,fans,posts,gain\na,"1,200",1\xa0200,−1\nb,12,"1,200,000",2\n')
    assert read_table(path, "agents").rows() == [("a", 1200, 1200, -1), ("b", 12, 1_200_000, 2)]
    assert read_table(write(path, "agent;fans;share\na;1.200;1.125\nb;12;0.5\n"), "agents")[0].rows() == [
        ("a", 1200, 1.125)
    ]
    with pytest.raises(InputError, match="fans '3,400' may part thousands or decimals"):
        read_table(write(path, 'agent,fans\na,"1,200"\nb,"3,400"\n'), "agents")


def test_empty_weeks_and_half_written_parts_add_no_rows(tmp_path):
    header = "agent,time,text\n"
    parts = {
        "1.csv": f"{header}a,{DAY},real\n",
        "2.csv": header,
        "3.csv": "\n",
        "4.json": "[]",
        "5.zst": zstd.compress(b""),
    }
    for name, content in (parts | {"_temporary/0/1.csv": f"{header}a,{DAY},half\n"}).items():
        write(tmp_path / name, content)
    for source in (tmp_path, f"{tmp_path}/**/*.*"):
        assert read_table(source, "posts").select("agent", "text").rows() == [("a", "real")]
    assert read_table(f"{tmp_path}/_temp*/*/*.csv", "posts")["text"].to_list() == ["half"]


def test_only_folders_that_were_named_or_searched_supply_columns(tmp_path):
    folder = tmp_path / "language=de" / "kind=repost"
    log = write(folder / "p.csv", f"agent,time,text\na,{DAY},x\n")
    found = [read_table(source, "posts").columns[3:] for source in (log, folder, f"{tmp_path}/*/*/p.csv")]
    assert found == [[], ["kind"], ["kind", "language"]]


def test_a_record_among_plain_texts_is_one_bad_row(tmp_path):
    log = saved(
        tmp_path,
        "jsonl",
        [{"agent": "a", "time": DAY, "text": text} for text in ("hi", ["x", {"bold": "y"}])],
    )
    with pytest.raises(InputError, match="line 2: the line has a list or record as its text"):
        read_table(log, "posts")


def test_each_mention_and_each_empty_list_is_counted(tmp_path):
    columns = {"follower": "user.screen_name", "followee": "to"}
    study = loaded(tmp_path, follows=saved(tmp_path, "jsonl", TWEETS), columns=columns)
    assert (study.follows().height, study.agents().height) == (2, 3)
    assert dropped(study, "follows") == {"an empty list of followees": 1}

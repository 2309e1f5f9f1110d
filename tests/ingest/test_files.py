"""Files as people have them give the same study as a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.readers.reader import read_table
from chirplab.study.study import Study
from tests.support.logs import DOCUMENTS, FOLLOWS, POSTS, at, dropped, follows, loaded, posts, write

CSV = POSTS.write_csv(datetime_format="%F %T")
JSONL = POSTS.write_ndjson()
HEADER, BODY = CSV.split("\n", 1)


def read_posts(path, **options):
    return read_table(path, "posts", **options).select("agent", pl.from_epoch("time", "us"), "text")


def zipped(*texts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return packed.getvalue()


SAVED = {
    "two-line-title.csv": f'"Posts\nby agent",,\n{CSV}',
    "typed-title.csv": "Posts\n\n\n" + POSTS.write_csv(line_terminator="\r\n"),
    "two-line-name.csv.bz2": bz2.compress(POSTS.with_columns(pl.lit(1).alias("a\nb")).write_csv().encode()),
    "packed.csv.zip": zipped(CSV),
    "unnamed-json.gzip": gzip.compress(JSONL.encode()),
    "bom-crlf.csv": "\ufeff" + POSTS.write_csv(line_terminator="\r\n"),
    "old-mac.csv": POSTS.write_csv(line_terminator="\r"),
    "mixed-ends.csv": CSV.replace("vu\n", "vu\r\n"),
    "semicolons.CSV": "sep=;\n" + POSTS.write_csv(separator=";"),
    "tabs.tsv": POSTS.write_csv(separator="\t"),
    "title.csv": f"Posts by agent, 2023\n,,\n\n{CSV}",
    "blank-rows.csv": f"{HEADER}\n\n,,\n   \n{BODY},,\n\n",
    "commented.txt": f"# Posts\n# {CSV}",
    "names.csv": f" Agent ,TIME,Text\n{BODY}",
    "[brackets].csv": POSTS.select("text", "time", "agent", other=1).write_csv(quote_style="always"),
    "array.json": POSTS.write_json(),
    "array.json.bz2": bz2.compress(b"\xef\xbb\xbf\n" + POSTS.write_json().encode()),
    "misnamed.csv": gzip.compress(CSV.encode()),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "packed.jsonl.xz": lzma.compress(JSONL.encode()),
    "packed.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "bom.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n").replace('"agent"', '"Agent"', 2),
}


@pytest.mark.parametrize("name", SAVED)
def test_resaved_files_read_like_a_clean_one(tmp_path, name):
    assert read_posts(write(tmp_path / name, SAVED[name])).equals(POSTS)


TIMES = {
    "seconds": lambda time: int(time.timestamp()),
    "fractional seconds": lambda time: time.timestamp(),
    "milliseconds": lambda time: int(time.timestamp()) * 1000,
    "nanoseconds": lambda time: int(time.timestamp()) * 10**9,
    "twitter": lambda time: time.astimezone(timezone(timedelta(hours=2))).strftime("%a %b %d %T %z %Y"),
    "z": lambda time: time.strftime("%FT%T.000Z"),
    "offset": lambda time: time.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
    "spaced offset": lambda time: time.astimezone(timezone(timedelta(hours=-7))).strftime("%F %T %z"),
    "day first": lambda time: time.strftime("%d/%m/%Y %H:%M"),
    "month first": lambda time: time.strftime("%m/%d/%Y %I:%M:%S %p"),
    "compact": lambda time: time.strftime("%Y%m%dT%H%M%SZ"),
    "http": lambda time: time.strftime("%a, %d %b %Y %T GMT"),
    "comma fraction": lambda time: time.strftime("%F %T,000"),
    "dots": lambda time: time.strftime("%d.%m.%Y %H:%M"),
}


@pytest.mark.parametrize("style", TIMES)
def test_times_in_common_styles(tmp_path, style):
    log = POSTS.with_columns(
        time=pl.Series([TIMES[style](time.replace(tzinfo=UTC)) for time in POSTS["time"]])
    )
    for name in ["log.csv", *(["log.parquet"] if log["time"].dtype.is_numeric() else [])]:
        assert read_posts(write(tmp_path / name, log)).equals(POSTS)


def test_ambiguous_dates_need_the_option_that_the_message_gives(tmp_path):
    log = write(tmp_path / "log.csv", "agent,time,text\na,03/04/2023,x\n")
    with pytest.raises(InputError, match=r"'03/04/2023' is ambiguous.*--time-format '%d/%m/%Y'"):
        loaded(tmp_path, posts=log)
    ties = write(tmp_path / "ties.csv", FOLLOWS)
    study = loaded(tmp_path, posts=log, follows=ties, time_format="%d/%m/%Y")
    assert study.folder.manifest().calendar.start == "2023-04-03"
    assert study.follows()["week"].to_list() == [5, 6, 7]


@pytest.mark.parametrize(
    "time", ["45047", "20230501", "5/1/23", "1.68E+09", "2023-02-30", "infinity", "2023-05-01 10:00 CST"]
)
def test_doubtful_times_are_never_guessed(tmp_path, time):
    with pytest.raises(InputError, match=r"line 2: time .* is not a readable time"):
        read_posts(write(tmp_path / "log.csv", f"agent,time,text\na,{time},x\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    log = write(tmp_path / "log.csv", CSV.encode(encoding))
    with pytest.raises(InputError, match=r"log\.csv is not UTF-8.*--encoding"):
        read_posts(log)
    assert read_posts(log, encoding=encoding).equals(POSTS)


def test_partitioned_folder_with_markers_and_a_column_in_its_paths(tmp_path):
    folder = tmp_path / "logs"
    write(folder / "kind=original" / "0.parquet", POSTS[:2])
    write(folder / "kind=comment" / "0.csv", POSTS[2:])
    write(folder / "kind=repost" / "0.parquet", posts(("ann", at(3), "not mine")))
    write(folder / "_SUCCESS", "")
    write(folder / "kind=comment" / "1.csv", "")
    study = loaded(tmp_path, posts=folder)
    assert study.documents().rows() == DOCUMENTS
    assert dropped(study, "posts") == {"reposts": 1}
    assert not study.load(posts=f"{folder}/**/0.*").changed


def test_a_link_keeps_its_own_format_and_partition(tmp_path):
    for kind, log in (("original", POSTS), ("repost", posts(("ann", at(3), "not mine")))):
        link = tmp_path / "logs" / f"kind={kind}" / "0.csv.gz"
        link.parent.mkdir(parents=True)
        link.symlink_to(write(tmp_path / "blobs" / kind, gzip.compress(log.write_csv().encode())))
    assert loaded(tmp_path, posts=tmp_path / "logs").documents().rows() == DOCUMENTS


def test_other_column_names_are_suggested_then_mapped(tmp_path):
    log = write(
        tmp_path / "log.csv",
        POSTS.rename({"agent": "User ID", "time": "created_at"}).with_columns(type=pl.lit("post")),
    )
    with pytest.raises(
        InputError, match=r"no column 'agent', 'time'.*--columns 'agent=User ID' time=created_at"
    ):
        loaded(tmp_path, posts=log)
    study = loaded(tmp_path, posts=log, follows=FOLLOWS, columns=["agent=user_id", "posts.time=created_at"])
    assert study.documents().rows() == DOCUMENTS
    mapping = {"agent": "user_id", "time": "created_at"}
    assert "--columns posts.kind=type" in str(study.load(posts=log, columns=mapping, replace=True))
    with pytest.raises(InputError, match="--columns names 'tpye'"):
        study.load(posts=log, columns=mapping | {"kind": "tpye"})


@pytest.mark.slow
def test_a_tie_log_alone(tmp_path, shared_data):
    path = shared_data / "graphs" / "CollegeMsg.txt"
    with pytest.raises(InputError, match="--ties interactions"):
        loaded(tmp_path, follows=path)
    study = loaded(tmp_path, follows=path, ties="interactions")
    pairs = {tuple(line.split()[:2]) for line in path.read_text().splitlines()[1:]}
    assert set(study.follows().select("follower", "followee").rows()) == pairs
    assert (study.folder.manifest().funnels["follows"].rows_in, study.agents().height) == (59_835, 1_899)
    assert study.documents().is_empty()
    assert study.status().next_step == "analyze"


def test_ids_stay_exact_beside_a_blank(tmp_path):
    ids = ["1700000000000000001", "1700000000000000002", "", "007", "7"]
    log = write(
        tmp_path / "log.csv", "agent,time,text\n" + "".join(f"{agent},2023-05-01,x\n" for agent in ids)
    )
    with pytest.raises(InputError, match="line 4: agent is missing"):
        loaded(tmp_path, posts=log)
    assert set(loaded(tmp_path, posts=log, skip_bad_rows=True).documents()["agent"]) == set(ids) - {""}


def test_integer_and_text_ids_are_the_same_agents(tmp_path):
    big = 1700000000000000001
    study = loaded(
        tmp_path,
        posts=write(tmp_path / "posts.jsonl", posts((big, at(0), "x"), (7, at(0), "y"))),
        follows=[follows((str(big), "7", at(0))), follows((7, big, at(0))).to_arrow()],
        agents=pd.DataFrame({"agent": [7.0], "age": [30]}),
    )
    assert study.agents().rows() == [(str(big), None), ("7", 30)]
    assert study.follows().height == 2


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_ids_that_lost_digits_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="is not an exact id"):
        read_posts(write(tmp_path / name, posts((1.7e18, at(0), "x"))))


def test_a_semicolon_in_the_last_row_only(tmp_path):
    log = posts(*[("a", at(0), f"post {number}") for number in range(300)], ("a", at(0), "one; two"))
    assert read_posts(write(tmp_path / "log.csv", log)).equals(log)


def test_line_breaks_nuls_and_half_emoji_keep_their_posts(tmp_path):
    texts = ["a\nb", "a\0b", "a\ud83d"]
    rows = [{"agent": str(place), "time": "2023-05-01", "text": text} for place, text in enumerate(texts)]
    as_csv = "agent,time,text\n" + "".join('{agent},{time},"{text}"\n'.format(**row) for row in rows)
    sources = [
        write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, rows))),
        write(tmp_path / "log.csv", as_csv.encode(errors="surrogatepass")),
        pd.DataFrame(rows, dtype=object),
    ]
    for place, source in enumerate(sources):
        study = loaded(tmp_path / str(place), posts=source)
        assert study.documents()["text"].to_list() == ["a\nb", "a\0b", "a\ufffd"]


def test_a_json_key_that_first_appears_late(tmp_path):
    follow = '{"follower": "a", "followee": "b", "time": "2023-05-01"}\n'
    unfollow = '{"follower": "a", "followee": "b", "time": "2023-05-09", "Action": "unfollow"}\n'
    study = loaded(tmp_path, follows=write(tmp_path / "log.jsonl", follow * 3000 + unfollow))
    assert study.follows().rows() == [("a", "b", 1, 2)]


def test_decimal_commas_and_gaps(tmp_path):
    table = read_table(
        write(tmp_path / "s.csv", "agent;week;score\na;1;54,321\na;2,0;-0,5\na;3;NA\na;4;1.234,5\n"), "scores"
    )
    assert table.rows() == [("a", 1, 54.321), ("a", 2, -0.5), ("a", 3, None), ("a", 4, 1234.5)]


def test_further_columns_become_numbers_only_if_all_are(tmp_path):
    text = "agent,age,share,zip,party\na,30,0.5,02139,left\nb,NA,1,10001,3\n"
    table = read_table(write(tmp_path / "a.csv", text), "agents")
    assert table.rows() == [("a", 30, 0.5, "02139", "left"), ("b", None, 1.0, "10001", "3")]
    assert table["age"].dtype == pl.Int64


def test_a_table_of_any_columns_below_a_title(tmp_path):
    path = write(tmp_path / "t.csv", "Shares by age group\n\ngroup;share\nyoung;0,25\nold;0,75\n")
    assert read_table(path, "table").to_dict(as_series=False) == {
        "group": ["young", "old"],
        "share": [0.25, 0.75],
    }
    assert read_table(path, "table", required=["share"])["share"].to_list() == [0.25, 0.75]
    with pytest.raises(InputError, match="no column 'weight'"):
        read_table(path, "table", required=["weight"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,0,5", "line 3: week '0' is not a week"),
        ("b,1.5,5", "line 3: week '1.5' is not a week"),
        ("b,1,inf", "line 3: score 'inf' is not a plain, finite number"),
        ('b,1,"1,234"', "line 3: score '1,234' is not"),
        ("a,1,6", "line 3: a duplicate of agent 'a', week 1"),
        ("b,1,6\nTotal,2,11", "ends in a row of totals"),
        ("b,1", "line 3: the line does not have the header's 3 fields, but 2"),
    ],
)
def test_bad_scores(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "s.csv", f"agent,week,score\na,1,5\n{row}\n"), "scores")


LINE = '{"agent": "a", "time": "2023-05-01", "text": "x", "more": %s}\n'
REFUSED = {
    "empty.csv": (lambda: "", "no rows"),
    "header.csv": (lambda: HEADER, "no rows"),
    "twice.csv": (lambda: "agent,time,text,Text\n", "two columns named"),
    "open-quote.csv": (
        lambda: CSV + 'a,2023-05-01,"oops\nb,2023-05-01,x\n',
        "line 8 has a stray or open quote",
    ),
    "book.xlsx": (lambda: b"PK\x03\x04...", "as a workbook"),
    "cut.csv.gz": (lambda: gzip.compress((CSV + BODY * 9000).encode())[:-200], "cut short"),
    "cut.jsonl.zst": (lambda: pa.compress((JSONL * 9000).encode(), "zstd", asbytes=True)[:-9], "cut short"),
    "cut.jsonl": (lambda: JSONL[:-9], "line 5: the line is not one JSON object"),
    "cut.json": (lambda: POSTS.write_json()[:-9], "record 5 is not valid JSON"),
    "printed.json": (lambda: json.dumps({"agent": "a"}, indent=2), "neither JSON Lines nor an array"),
    "stata.dta": (lambda: b"<stata_dta>\0\xff", "is not plain Parquet, CSV, JSON or a workbook"),
    "deep.jsonl": (lambda: LINE % ("[" * 300 + "]" * 300), "nested past the limit"),
    "deeper.jsonl": (lambda: LINE % ("[" * 100_000), "nested past the limit"),
    "late-deep.jsonl": (lambda: LINE % 1 * 1999 + LINE % ("[" * 200 + "]" * 200), "line 2000 is nested past"),
    "two.zip": (lambda: zipped(CSV, CSV), "exactly one text file"),
    "cut.csv.zip": (lambda: zipped(CSV)[:-30], "cut short"),
    "long.csv": (lambda: CSV + "a,2023-05-01," + "x" * MAX_RECORD_BYTES, "longer than the limit"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_unusable_files_are_named_with_the_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_posts(write(tmp_path / name, content()))


def test_a_text_past_the_limit_in_parquet(tmp_path):
    log = write(
        tmp_path / "log.parquet", posts(("a", at(0), "x"), ("a", at(0), "x" * (MAX_RECORD_BYTES + 1)))
    )
    with pytest.raises(InputError, match=r"row 2: text .* is longer than the limit"):
        loaded(tmp_path, posts=log)


@pytest.mark.slow
def test_an_id_past_the_limit_in_parquet(tmp_path):
    log = write(tmp_path / "log.parquet", posts(("x" * (MAX_RECORD_BYTES + 1), at(0), "x")))
    with pytest.raises(InputError, match=r"row 1: agent .* is longer than the limit"):
        loaded(tmp_path, posts=log)


def test_many_brackets_are_not_deep_nesting(tmp_path):
    log = write(tmp_path / "log.jsonl", LINE % json.dumps([[]] * 300) + LINE % ("[" * 199 + "]" * 199))
    assert read_posts(log).height == 2


def test_skipped_rows_are_counted_and_listed(tmp_path):
    log = write(tmp_path / "log.csv", f"{CSV}\n=cmd(),soon,x\ndan,2023-05-01,one,two\n")
    with pytest.raises(InputError, match=r"line 9 \(and 1 more\): time 'soon'.*--skip-bad-rows"):
        loaded(tmp_path, posts=log)
    study = loaded(tmp_path, posts=log, skip_bad_rows=True)
    assert study.documents().rows() == DOCUMENTS
    assert dropped(study, "posts") == {"bad rows, listed in rejects.csv": 2}
    rejects = pl.read_csv(study.path / "rejects.csv")
    assert rejects["row"].to_list() == [9, 10]
    assert json.loads(rejects["record"][0]) == {"agent": "=cmd()", "time": "soon", "text": "x"}


def test_names_and_text_that_look_like_code_stay_text(tmp_path):
    code = "x\"'); DROP TABLE raw; -- <b>$path"
    log = write(tmp_path / "it's $here.csv", posts((code, at(0), code)).rename({"text": code}))
    study = loaded(
        tmp_path, posts=log, columns={"text": code}, agents={"agent": [code], code: [code], "tags": [[1, 2]]}
    )
    assert study.documents().rows() == [(code, 1, code)]
    assert study.agents().to_dicts() == [{"agent": code, code: code, "tags": "[1,2]"}]


def test_likely_slips_are_pointed_out(tmp_path):
    summary = Study(tmp_path).load(
        posts=posts(("NA", at(0), "x"), ("Ann", at(0), "x")),
        follows=FOLLOWS,
        agents={"agent": ["ann", "bob", "cy"], "age": ["31", "45", "about 20"]},
    )
    for slip in [
        "id 'NA' counts as one agent",
        "'Ann' and 'ann'",
        "posts and the follows have no agent in common",
        "because of 'about 20'",
    ]:
        assert slip in str(summary)
    assert Study(tmp_path).load(posts=POSTS, follows=FOLLOWS, replace=True).notes == []

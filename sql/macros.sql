-- How values are read. Each macro gives NULL for what it cannot read, and never guesses.
-- Times are Unix microseconds. The variable `zone` is the study's time zone.
SET TimeZone = 'UTC';
SET Calendar = 'gregorian';

-- Trimming and normalising are slow, and few values need either.
CREATE MACRO is_plain(text) AS strlen(text) = length(text) AND NOT (prefix(text, ' ') OR suffix(text, ' '));

CREATE MACRO as_text(value) AS CASE
    WHEN value::VARCHAR = '' THEN NULL
    WHEN is_plain(value::VARCHAR) THEN value::VARCHAR
    WHEN regexp_matches(value::VARCHAR, '^[ \xa0]|[ \xa0]$|[\x{300}-\x{36f}\x{1160}-\x{11ff}\x{3099}\x{309a}]')
        THEN nullif(nfc_normalize(trim(value::VARCHAR)), '')
    ELSE value::VARCHAR
END;

CREATE MACRO is_gap(value) AS CASE
    WHEN value IS NULL THEN true
    WHEN strlen(value::VARCHAR) > 4 AND is_plain(value::VARCHAR) THEN false
    ELSE lower(trim(value::VARCHAR)) IN ('', 'na', 'n/a', 'nan', 'null', 'none')
END;

CREATE MACRO is_yes(text) AS lower(trim(text)) IN ('yes', 'y', 'true', 't', '1', '1.0');
CREATE MACRO is_no(text) AS lower(trim(text)) IN ('no', 'n', 'false', 'f', '0', '0.0');

-- A list or record as JSON or Python writes it. [deleted] is neither.
CREATE MACRO is_list(text) AS prefix(text, '[') AND regexp_full_match(text, '(?s)\[\s*([-"''{\[\d].*)?\]');
CREATE MACRO is_record(text) AS prefix(text, '{') AND regexp_matches(text, '^\{\s*["''}]');

CREATE MACRO is_nested(json) AS prefix(json::VARCHAR, '[') OR prefix(json::VARCHAR, '{');

-- pandas writes a gap as NaN, which is not the text "NaN".
CREATE MACRO json_text(json) AS CASE WHEN json::VARCHAR <> 'NaN' THEN json ->> '$' END;

-- The value under a quoted key; of a list, the list of its records' values.
CREATE MACRO json_under(json, key) AS list_transform([json], lambda found:
    CASE WHEN prefix(found::VARCHAR, '[') THEN to_json(json_extract(found, '$[*].' || key))
    ELSE json_extract(found, '$.' || key) END
)[1];

CREATE MACRO items_of(text) AS CASE
    WHEN is_list(text) THEN coalesce(try(json_extract_string(text, '$[*]')), try_cast(text AS VARCHAR[]), [text])
    WHEN is_gap(text) THEN []
    ELSE [text]
END;

-- A field of a TSV file that is scanned without quoting. An error has the file read line by line.
CREATE MACRO unquoted(field) AS CASE
    WHEN field IS NULL OR NOT prefix(field, '"') THEN field
    WHEN regexp_full_match(field, '"([^"\\]|"")*"') THEN replace(field[2:-2], '""', '"')
    ELSE error('The quoting is unusual')
END;

-- An id that passed through a float is whole again ("12.0") or has lost digits ("1.7e+18").
CREATE MACRO as_id(value) AS CASE
    WHEN is_list(value::VARCHAR) OR is_record(value::VARCHAR) THEN NULL
    WHEN NOT contains(value::VARCHAR, '.') AND NOT contains(value::VARCHAR, '+') THEN as_text(value)
    WHEN regexp_full_match(trim(value::VARCHAR), '-?\d([.,]\d+)?[eE]\+\d+|-?\d{16,}\.0') THEN NULL
    ELSE regexp_replace(nfc_normalize(trim(value::VARCHAR)), '^(-?\d+)\.0$', '\1')
END;

-- Where the decimal mark is a comma, 1.234 may be a thousand and more; elsewhere, 1,234 may.
CREATE MACRO as_spelt_number(value, decimal_comma) AS CASE
    WHEN regexp_full_match(value, '\s*[-+]?[1-9]\d{0,2}((\pZ\d{3})+(\.\d+)?|(,\d{3}){2,})\s*')
        THEN try_cast(regexp_replace(value, '[,\pZ]', '', 'g') AS DOUBLE)
    WHEN regexp_full_match(value, '\s*[-+]?[1-9]\d{0,2}(,\d{3})+\.\d+\s*')
        THEN try_cast(replace(value, ',', '') AS DOUBLE)
    WHEN regexp_full_match(value, '\s*[-+]?[1-9]\d{0,2}([.\pZ]\d{3})+,\d+\s*')
        THEN try_cast(replace(regexp_replace(value, '[.\pZ]', '', 'g'), ',', '.') AS DOUBLE)
    WHEN NOT regexp_full_match(value, '\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*') THEN NULL
    WHEN decimal_comma AND regexp_full_match(value, '\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*') THEN NULL
    WHEN NOT decimal_comma AND regexp_full_match(value, '\s*[-+]?[1-9]\d{0,2},\d{3}\s*') THEN NULL
    WHEN isfinite(try_cast(replace(value, ',', '.') AS DOUBLE))
        THEN try_cast(replace(value, ',', '.') AS DOUBLE)
END;

CREATE MACRO as_number(value, decimal_comma) AS CASE
    WHEN regexp_full_match(value, '-?\d{1,18}(\.\d\d?|\.\d{4,})?') THEN value::DOUBLE
    ELSE as_spelt_number(replace(value, '−', '-'), decimal_comma)
END;

CREATE MACRO as_whole(number, lowest, highest) AS
    CASE WHEN number = floor(number) AND number BETWEEN lowest AND highest THEN number::BIGINT END;

CREATE MACRO language_tag(value) AS CASE
    WHEN lower(trim(value::VARCHAR)) IN ('english', 'eng') THEN 'en'
    ELSE split_part(replace(lower(trim(value::VARCHAR)), '_', '-'), '-', 1)
END;

-- Years 1000 to 9999, in any zone: anything else is a two-digit year, or no date at all.
CREATE MACRO plausible(micros) AS
    CASE WHEN micros BETWEEN -30610224000000000 AND 253402387200000000 THEN micros END;

CREATE MACRO from_instant(moment) AS plausible(epoch_us(moment));

CREATE MACRO from_clock(moment) AS from_instant(
    CASE WHEN getvariable('zone') = 'UTC' THEN moment
    ELSE make_timestamp(epoch_us(timezone(getvariable('zone'), moment))) END
);

CREATE MACRO local_date(micros) AS (
    CASE WHEN getvariable('zone') = 'UTC' THEN make_timestamp(micros)
    ELSE timezone(getvariable('zone'), make_timestamptz(micros)) END
)::DATE;

-- Unix time in seconds, milli-, micro- or nanoseconds, told apart by size. Small numbers may be steps,
-- spreadsheet days or 20230501, so they are not read; nor is 2023050109, which would fall in 2034.
CREATE MACRO from_unix(number) AS CASE
    WHEN number = 0 THEN 0
    WHEN CASE WHEN number BETWEEN 1.97e9 AND 2.1e9 THEN try_strptime(number::BIGINT::VARCHAR, '%Y%m%d%H') END
        IS NOT NULL THEN NULL
    WHEN number BETWEEN 1e8 AND 5e9 THEN (number::DOUBLE * 1e6)::BIGINT
    WHEN number BETWEEN 3e11 AND 5e12 THEN (number::DOUBLE * 1e3)::BIGINT
    WHEN number BETWEEN 1e14 AND 5e15 THEN number::BIGINT
    WHEN number BETWEEN 1e17 AND 5e18 THEN number::BIGINT // 1000
END;

CREATE MACRO from_any_text(value) AS CASE
    WHEN regexp_full_match(value, '\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d([.,]\d+)?)?)?')
        THEN from_clock(try_cast(replace(value, ',', '.') AS TIMESTAMP))
    WHEN regexp_full_match(value, '\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00(:?00)?| UTC)')
        THEN from_instant(try_cast(value AS TIMESTAMP))
    WHEN regexp_full_match(value, '\d{1,19}') THEN from_unix(try_cast(value AS BIGINT))
    WHEN regexp_full_match(value, '\d+[.,]\d+|\d\.\d{9,}[eE]\+?\d+')
        THEN from_unix(try_cast(replace(value, ',', '.') AS DOUBLE))
    WHEN regexp_full_match(value, '\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)')
        THEN from_instant(try_cast(
            regexp_replace(replace(value, ',', '.'), ' (Z|[-+][\d:]+)$', '\1') AS TIMESTAMPTZ
        ))
    ELSE coalesce(
        from_instant(try_strptime(value, [
            '%a %b %d %H:%M:%S %z %Y', '%a, %d %b %Y %H:%M:%S %z', '%a, %d %b %Y %H:%M:%S GMT',
            '%Y%m%dT%H%M%SZ', '%Y%m%dT%H%M%S%z', '%Y-%m-%d %H:%M:%S GMT', '%Y-%m-%d %H:%M:%S %z UTC'
        ])),
        from_clock(try_strptime(value, getvariable('date_formats')))
    )
END;

-- Browsers and phones write narrow spaces and direction marks in their times.
CREATE MACRO plainly_spaced(text) AS CASE
    WHEN is_plain(text) THEN text
    ELSE trim(regexp_replace(regexp_replace(text, '\p{Cf}', '', 'g'), '[\s\pZ]+', ' ', 'g'))
END;

-- The commonest forms need no trimming and no regular expression.
CREATE MACRO from_text(value) AS CASE
    WHEN value LIKE '____-__-_____:__:__' AND strlen(value) = 19 THEN from_clock(try_cast(value AS TIMESTAMP))
    WHEN value LIKE '____-__-__T__:__:__Z' THEN from_instant(try_cast(value AS TIMESTAMP))
    ELSE from_any_text(plainly_spaced(value))
END;

-- Why a post's text is not wanted. The variables `kinds` and `languages` are the filters.
CREATE MACRO set_aside(kind, language) AS CASE
    WHEN NOT list_contains(getvariable('kinds'), kind) THEN kind || 's'
    WHEN len(getvariable('languages')) > 0
        AND NOT coalesce(list_contains(getvariable('languages'), language_tag(language)), false)
        THEN 'in another language, or none'
END;

CREATE MACRO week_of(micros) AS CASE WHEN micros IS NOT NULL THEN
    (greatest(local_date(micros) - getvariable('start'), 0) // getvariable('period') + 1)::INTEGER
END;

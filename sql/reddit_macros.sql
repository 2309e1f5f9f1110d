CREATE MACRO reddit_fields(line) AS try(json_transform(line, '{
    "id": "VARCHAR", "author": "VARCHAR", "created_utc": "DOUBLE", "subreddit": "VARCHAR", "title": "VARCHAR",
    "selftext": "VARCHAR", "body": "VARCHAR", "parent_id": "VARCHAR", "link_id": "VARCHAR",
    "crosspost_parent": "VARCHAR"
}'));

-- A line without a BOM, zero bytes or halves of emoji, at which the JSON parser stops.
CREATE MACRO mended(line) AS regexp_replace(
    line, '(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..|\x00|^\x{feff}', '\1', 'g'
);

CREATE MACRO unless_removed(text) AS CASE
    WHEN NOT prefix(text, '[') THEN text
    WHEN NOT regexp_full_match(text, '(?i)\[ ?(deleted|removed)( by [a-z]+.*)? ?\]\s*') THEN text
END;

-- Reddit escapes these three signs, and its editor writes an empty paragraph as a zero-width space.
CREATE MACRO unescaped(text) AS CASE WHEN contains(text, '&') THEN
    text.replace('&gt;', '>').replace('&lt;', '<').replace('&amp;', '&').replace('&#x200B;', '').replace('&nbsp;', ' ')
ELSE text END;

-- The author's words in a Markdown text, as markup.from_markdown finds them, but without leaving DuckDB.
-- In turn: code blocks; quotations, which run to a blank line; code; links; addresses; emphasis; line marks.
CREATE MACRO reddit_words(text) AS CASE
    WHEN NOT regexp_matches(text, '[&*_`\[>#\\~^|\n]|://|^[-+ \t]|^\d+\.') THEN text
    ELSE unescaped(text)
        .regexp_replace('(?ms)^(```|~~~).*?(^(```|~~~)|\z)|(\A|\n\n)((    |\t)[^\n]*\n?)+', chr(10), 'g')
        .regexp_replace('(?m)^ {0,3}>([^!\n].*)?$(\n.*\S.*)*|`[^`\n]+`', ' ', 'g')
        .regexp_replace('!\[[^\]]*\]\([^)\s]*\)|\[([^\]]*)\]\([^)\s]*\)+|https?://\S+', '\1', 'g')
        .regexp_replace('(?m)\\([[:punct:]])|(\S \* )|\*+|~~|\^|>!|!<|\b_+|_+\b|^ *(#+|[-+] |\d+\. |[-|: ]{3,}$)', '\1\2', 'g')
        .regexp_replace('[\s|]{2,}|[\n\t|]', ' ', 'g')
        .trim()
END;

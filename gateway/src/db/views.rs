//! Tells a view that has only gained a column from one that has been redefined.
//!
//! The lock has a hash of the view's text, and the names in each of its select lists. If the text
//! has that hash again once the items with other names are taken out, then nothing else has changed.
//!
//! The text is PostgreSQL's own, with keywords in capitals and parentheses round every operator. So
//! finding the lists takes no parser, and a list that is misread only makes the hash differ.

use std::ops::Range;

use sha2::{Digest, Sha256};

/// With one of these, a new column can change which rows there are or what another column holds.
const ENTANGLING: [&str; 4] = ["UNION", "INTERSECT", "EXCEPT", "DISTINCT"];
const AFTER_A_LIST: [&str; 10] = [
    "FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR",
];

pub(super) fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// The names in each select list.
pub(super) fn selects(text: &str) -> Vec<Vec<String>> {
    let tokens = Tokens::of(text);
    let names = |items: Vec<Range<usize>>| {
        items
            .iter()
            .map(|item| tokens.name(item).to_owned())
            .collect()
    };
    let places = (0..tokens.spans.len()).filter(|place| tokens.get(*place) == "SELECT");
    places.map(|select| names(tokens.items(select))).collect()
}

/// `text` without the items that `locked` does not name. None where a new item could matter.
pub(super) fn without_new_columns(text: &str, locked: &[Vec<String>]) -> Option<String> {
    let (tokens, mut locked) = (Tokens::of(text), locked.iter());
    let mut cuts: Vec<(Range<usize>, &str)> = Vec::new();
    for (place, span) in tokens.spans.iter().enumerate() {
        let around = [place.wrapping_sub(1), place, place + 1].map(|place| tokens.get(place));
        match around {
            // `count(DISTINCT x)`, `IS DISTINCT FROM` and `DISTINCT ON (x)` name what they compare.
            ["(", "DISTINCT", _] | [_, "DISTINCT", "FROM" | "ON"] => {}
            [_, word, _] if ENTANGLING.contains(&word) => return None,
            [_, "SELECT", _] if !cuts.iter().any(|(cut, _)| cut.contains(&span.start)) => {
                let (items, names) = (tokens.items(place), locked.next()?);
                let is_old =
                    |item: &Range<usize>| names.iter().any(|name| name == tokens.name(item));
                let Some(first) = items.iter().position(is_old) else {
                    continue;
                };
                if first > 0 {
                    // `CASE` starts a line of its own wherever it stands.
                    let [from, to] = [0, first].map(|item| tokens.spans[items[item].start - 1].end);
                    cuts.push(match tokens.get(items[first].start) {
                        "CASE" => (from..to, ""),
                        _ => (from..tokens.spans[items[first].start].start, " "),
                    });
                }
                let new = items[first..].iter().filter(|item| !is_old(item));
                cuts.extend(new.map(|item| {
                    (
                        tokens.spans[item.start - 1].start..tokens.spans[item.end - 1].end,
                        "",
                    )
                }));
            }
            _ => {}
        }
    }
    cuts.sort_by_key(|(cut, _)| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    cuts.into_iter()
        .for_each(|(cut, gap)| text.replace_range(cut, gap));
    Some(text)
}

/// Words, quoted texts and single symbols.
struct Tokens<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    fn of(text: &'a str) -> Self {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let (mut spans, mut quote, mut last): (Vec<Range<usize>>, _, _) = (Vec::new(), None, ' ');
        for (at, letter) in text.char_indices() {
            let is_quote = "'\"".contains(letter);
            let goes_on =
                quote.is_some() || is_word(letter) && is_word(last) || is_quote && letter == last;
            match spans.last_mut() {
                Some(span) if goes_on => span.end = at + letter.len_utf8(),
                _ if letter.is_whitespace() => {}
                _ => spans.push(at..at + letter.len_utf8()),
            }
            quote = match quote {
                None if is_quote => Some(letter),
                open => open.filter(|open| *open != letter),
            };
            last = letter;
        }
        Self { text, spans }
    }

    fn get(&self, place: usize) -> &'a str {
        (self.spans.get(place)).map_or("", |span| &self.text[span.clone()])
    }

    fn name(&self, item: &Range<usize>) -> &'a str {
        self.get(item.end - 1)
    }

    /// The tokens of each item in the list of the `SELECT` at this place.
    fn items(&self, select: usize) -> Vec<Range<usize>> {
        let (mut items, mut start, mut depth) = (Vec::new(), select + 1, 0);
        for place in select + 1.. {
            let token = self.get(place);
            // `WITHIN GROUP` is part of an item.
            let is_clause = AFTER_A_LIST.contains(&token) && self.get(place - 1) != "WITHIN";
            let is_end =
                token.is_empty() || depth == 0 && (is_clause || [")", ";"].contains(&token));
            if is_end || depth == 0 && token == "," {
                items.extend((start < place).then_some(start..place));
                start = place + 1;
            }
            match token {
                _ if is_end => break,
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ => {}
            }
        }
        items
    }
}

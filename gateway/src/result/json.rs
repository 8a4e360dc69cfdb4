//! JSON written straight into a buffer, with no tree in between.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

/// Appends a string, a number or another value that always serializes.
pub(crate) fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("the value has no map with keys that are not strings");
}

/// Valid JSON text without the white space between its tokens, and so on one line.
pub(crate) fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let is_kept = |letter: &char| {
        let is_kept = in_string || !letter.is_ascii_whitespace();
        in_string ^= *letter == '"' && !escaped;
        escaped = *letter == '\\' && !escaped;
        is_kept
    };
    json.chars().filter(is_kept).collect()
}

/// Escapes what a terminal or a log viewer would act on. One line of JSON keeps its meaning.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Besides controls: the Unicode line breaks, and the marks that reorder what follows them.
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Without an early exit, the usual case takes many bytes at a step.
    let plain = |plain, byte| plain & matches!(byte, b' '..=b'~');
    if text.bytes().fold(true, plain) || !text.contains(acts) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) {
            write!(escaped, "\\u{:04x}", u32::from(c)).expect("a string takes any write");
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn compact_and_printable_json_means_the_same() {
        let mut rng = fastrand::Rng::with_seed(3);
        let pieces = [' ', '\\', '"', '\n', 'é', '\u{1b}', '\u{9b}', '\u{202e}'];
        for _ in 0..2000 {
            let mut text = || String::from_iter((0..6).map(|_| rng.choice(pieces).unwrap()));
            let value = json!({ text(): [text(), 1, text()] });
            let out = compact(&format!("{value:#}"));
            assert_eq!(out, value.to_string());
            let shown = printable(&out);
            assert!(!shown.contains(['\n', '\u{1b}', '\u{9b}', '\u{202e}']));
            assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
        }
    }
}

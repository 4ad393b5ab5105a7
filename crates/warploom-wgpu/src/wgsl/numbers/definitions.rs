//! Finds the helpers that a module needs.
//!
//! The files under `helpers/` are WGSL in which each `fn`, `const` and `struct` starts a line.
//! Those on floats are templates, which are instantiated once for each width:
//!
//! - `Float` becomes the float type, `Bits` the unsigned integer of its size, and `Wide` a vector
//!   of two floats.
//! - Each name that a template defines gains `_f32` or `_f64`. So in a template `exp` is ours, and
//!   WGSL's built-in of that name is out of reach.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

/// The helpers that are not templates.
const PLAIN: &[&str] = &[
    include_str!("helpers/integers.wgsl"),
    include_str!("helpers/widths.wgsl"),
    include_str!("helpers/library/turns.wgsl"),
];

/// The templates for both widths.
const TEMPLATES: &[&str] = &[
    include_str!("helpers/floats.wgsl"),
    include_str!("helpers/exact.wgsl"),
    include_str!("helpers/library/wide.wgsl"),
    include_str!("helpers/library/exponentials.wgsl"),
    include_str!("helpers/library/logarithms.wgsl"),
    include_str!("helpers/library/roots.wgsl"),
    include_str!("helpers/library/circular.wgsl"),
    include_str!("helpers/library/erf.wgsl"),
];

/// A float type, and the templates that hold its constants.
struct Width {
    float: &'static str,
    bits: &'static str,
    constants: [&'static str; 2],
}

const WIDTHS: [Width; 2] = [
    Width {
        float: "f32",
        bits: "u32",
        constants: [
            include_str!("helpers/f32.wgsl"),
            include_str!("helpers/library/fits_f32.wgsl"),
        ],
    },
    Width {
        float: "f64",
        bits: "u64",
        constants: [
            include_str!("helpers/f64.wgsl"),
            include_str!("helpers/library/fits_f64.wgsl"),
        ],
    },
];

/// The text of each helper, by its name.
static HELPERS: LazyLock<FxHashMap<String, String>> = LazyLock::new(|| {
    let source = PLAIN.concat() + &WIDTHS.map(|width| width.instantiate()).concat();
    let mut helpers = FxHashMap::<String, String>::default();
    let mut name = "";
    for line in code_lines(&source) {
        name = defined_name(line).unwrap_or(name);
        helpers
            .entry(name.to_owned())
            .or_default()
            .extend([line, "\n"]);
    }
    helpers
});

/// The text of the helpers that `code` mentions, of those that they mention, and so on.
pub(crate) fn definitions(code: &str) -> String {
    let mut text = String::new();
    let mut seen = FxHashSet::default();
    let mut unread = vec![code];
    while let Some(code) = unread.pop() {
        for word in code_lines(code).flat_map(tokens) {
            if let Some(helper) = HELPERS.get(word)
                && seen.insert(word)
            {
                text.extend([helper, "\n"]);
                unread.push(helper);
            }
        }
    }
    text
}

impl Width {
    fn instantiate(&self) -> String {
        let Self { float, bits, .. } = self;
        let source = TEMPLATES.concat() + &self.constants.concat();
        let defined: FxHashSet<_> = source.lines().filter_map(defined_name).collect();
        let instances = tokens(&source).map(|token| match token {
            "Float" => float.to_string(),
            "Bits" => bits.to_string(),
            "Wide" => format!("vec2<{float}>"),
            name if defined.contains(name) => format!("{name}_{float}"),
            _ => token.to_owned(),
        });
        instances.collect()
    }
}

/// The lines that have code, without their comments.
fn code_lines(source: &str) -> impl Iterator<Item = &str> {
    let lines = source.lines();
    let code = lines.map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    code.map(str::trim_end).filter(|line| !line.is_empty())
}

/// The name whose definition starts on this line, if any.
fn defined_name(line: &str) -> Option<&str> {
    let (keyword, rest) = line.split_once(' ')?;
    tokens(rest)
        .next()
        .filter(|_| matches!(keyword, "fn" | "const" | "struct"))
}

/// Splits text into words and what lies between them.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        let is_word = in_word(text.chars().next()?);
        let end = text.find(|c| in_word(c) != is_word).unwrap_or(text.len());
        let token;
        (token, text) = text.split_at(end);
        Some(token)
    })
}

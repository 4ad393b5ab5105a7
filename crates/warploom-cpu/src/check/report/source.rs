//! Finds the text that a location stands for.

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use warploom_ir::Location;

/// `file!()` is relative to the workspace, while Cargo runs a test in its package. So this looks in the
/// current folder, and in each one round that and round the program.
pub(super) fn read(file: &str) -> Option<String> {
    let starts = [env::current_dir(), env::current_exe()];
    let mut folders = starts.iter().flatten().flat_map(|start| start.ancestors());
    folders.find_map(|folder: &Path| fs::read_to_string(folder.join(file)).ok())
}

/// The bytes of the name that starts at a location, with its fields, indices and arguments on that line.
/// None if the text has no such place, as when it has changed since it was compiled.
pub(super) fn span(text: &str, location: Location) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let line_start: usize = (lines.by_ref().take(location.line.checked_sub(1)? as usize))
        .map(str::len)
        .sum();
    let line = lines.next()?.trim_end();
    let (column, first) = line
        .char_indices()
        .nth(location.column.checked_sub(1)? as usize)?;
    let mut depth = 0_usize;
    let is_past_the_end = |c: char| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            _ => return depth == 0 && !c.is_alphanumeric() && !"_.:!*".contains(c),
        }
        false
    };
    let len = line[column..]
        .find(is_past_the_end)
        .unwrap_or(line.len() - column);
    Some(line_start + column..line_start + column + len.max(first.len_utf8()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_one_operand_and_is_always_within_the_text() {
        let text = "// é\n  tile[t.rank() + 1] = (é.load(a, b)) + *x;\r\n";
        let at = |line, column| {
            span(
                text,
                Location {
                    file: "",
                    line,
                    column,
                },
            )
            .map(|span| &text[span])
        };
        assert_eq!(at(2, 3), Some("tile[t.rank() + 1]"));
        assert_eq!(at(2, 25), Some("é.load(a, b)"));
        assert_eq!(at(2, 41), Some("*x"));
        assert_eq!(at(2, 22), Some("="));
        assert_eq!([at(0, 0), at(1, 5), at(3, 1), at(9, 1)], [None; 4]);
    }
}

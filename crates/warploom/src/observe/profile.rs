//! The checker's counts for each line, as a table.

use std::fmt;
use std::path::Path;

use warploom_hal::{Cost, LineProfile};

/// What the lines of some kernels would cost a GPU. It comes from
/// [`Context::profile`](crate::Context::profile), and prints as a table of the lines that cost more than
/// they need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile(Vec<LineProfile>);

impl Profile {
    /// Adds up the counts of several devices.
    pub(crate) fn of(lines: impl Iterator<Item = LineProfile>) -> Self {
        fn key(line: &LineProfile) -> (&str, u32, &str) {
            (line.file, line.line, &line.kernel)
        }
        // A user can do nothing about the lines of Warploom's own kernels.
        let library = Path::new(file!()).ancestors().nth(2);
        let is_users =
            |line: &LineProfile| library.is_none_or(|ours| !Path::new(line.file).starts_with(ours));
        let mut lines = Vec::from_iter(lines.filter(is_users));
        lines.sort_by(|a, b| key(a).cmp(&key(b)));
        lines.dedup_by(|more, kept| {
            let is_same = key(more) == key(kept);
            if is_same {
                kept.sectors += more.sectors;
                kept.bank_passes += more.bank_passes;
                kept.paths += more.paths;
            }
            is_same
        });
        Self(lines)
    }

    /// Each line that accessed memory or branched, in order of file and number.
    #[must_use]
    pub fn lines(&self) -> &[LineProfile] {
        &self.0
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |cost: Cost| match cost.excess() {
            0 => "-".to_owned(),
            _ => format!("{} for {}", cost.actual, cost.ideal),
        };
        let mut rows =
            vec![["line", "kernel", "sectors", "bank passes", "paths"].map(String::from)];
        for line in &self.0 {
            let costs = [line.sectors, line.bank_passes, line.paths];
            if costs.iter().any(|cost| cost.excess() > 0) {
                let [sectors, passes, paths] = costs.map(cell);
                let place = format!("{}:{}", line.file, line.line);
                rows.push([place, line.kernel.clone(), sectors, passes, paths]);
            }
        }
        if rows.len() == 1 {
            return f.write_str("no line has uncoalesced access, bank conflicts or divergence");
        }
        let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths = [0, 1, 2, 3, 4].map(|column| widest(column).unwrap_or(0));
        let text = |row: &[String; 5]| {
            let cells = row.iter().zip(widths);
            let cells = Vec::from_iter(cells.map(|(cell, width)| format!("{cell:width$}")));
            cells.join("  ").trim_end().to_owned()
        };
        f.write_str(&Vec::from_iter(rows.iter().map(text)).join("\n"))
    }
}

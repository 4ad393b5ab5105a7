//! The speed-ups of one benchmark against one peer, over several runs.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::Value;

pub struct Row {
    pub name: String,
    pub peer: String,
    /// In ascending order, and never empty.
    speedups: Vec<f64>,
}

impl Row {
    /// The least, the median and the most.
    pub fn summary(&self) -> [f64; 3] {
        let len = self.speedups.len();
        [0, (len - 1) / 2, len - 1].map(|rank| self.speedups[rank])
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { name, peer, .. }, [least, median, most]) = (self, self.summary());
        let runs = self.speedups.len();
        write!(
            f,
            "{name:<23}{peer:<13}{median:6.2}  {least:.2} to {most:.2} in {runs}"
        )
    }
}

/// Rows stay in the order in which they were first seen.
pub fn add(rows: &mut Vec<Row>, json_lines: &str) -> Result<()> {
    for (line, number) in json_lines.lines().zip(1..) {
        let (name, peer, speedup) =
            parse(line).with_context(|| format!("line {number} is not a benchmark's result"))?;
        match rows
            .iter_mut()
            .find(|row| row.name == name && row.peer == peer)
        {
            Some(Row { speedups, .. }) => {
                speedups.insert(speedups.partition_point(|&less| less < speedup), speedup);
            }
            None => rows.push(Row {
                name,
                peer,
                speedups: vec![speedup],
            }),
        }
    }
    Ok(())
}

fn parse(line: &str) -> Option<(String, String, f64)> {
    let json: Value = serde_json::from_str(line).ok()?;
    let text = |key| json[key].as_str().map(str::to_owned);
    let speedup = json["speedup"].as_f64().filter(|&speedup| speedup > 0.0)?;
    Some((text("name")?, text("peer")?, speedup))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_gathered_by_name_and_peer() {
        let line =
            |peer, speedup| format!(r#"{{"name":"dot","peer":"{peer}","speedup":{speedup}}}"#);
        let lines = [("rayon", 9), ("pocl", 4), ("rayon", 1), ("rayon", 2)];
        let mut rows = Vec::new();
        add(&mut rows, &lines.map(|(peer, n)| line(peer, n)).join("\n")).unwrap();
        let found = Vec::from_iter(rows.iter().map(|row| (&*row.peer, row.summary())));
        assert_eq!(found, [("rayon", [1.0, 2.0, 9.0]), ("pocl", [4.0; 3])]);

        let error = add(&mut rows, "name  warploom  peer").unwrap_err();
        assert_eq!(error.to_string(), "line 1 is not a benchmark's result");
    }
}

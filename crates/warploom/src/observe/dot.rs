//! The task graph, in Graphviz's language. Each context is a cluster.

use std::fmt::{self, Display, Write};
use std::io;
use std::path::Path;

use parking_lot::Mutex;

use super::document::{Document, Format};

static GRAPHVIZ: Format = Format {
    header: r##"digraph tasks {
  graph [fontname="Helvetica", fontsize=11, fontcolor="#57606a", color="#d0d7de", style=rounded, labeljust=l];
  node [fontname="Helvetica", fontsize=11, color="#57606a", shape=box, style="rounded,filled", fillcolor=white];
  edge [fontname="Helvetica", fontsize=9, fontcolor="#57606a", color="#8c959f", arrowsize=0.7];
"##,
    separator: "",
    trailer: "}\n",
    // Graphviz joins the subgraphs that share a name.
    brackets: |context| {
        let open = format!("  subgraph cluster_{context} {{\n    label=\"context {context}\";\n");
        [open, "  }\n".to_owned()]
    },
};

/// Longer names are cut short.
const MAX_NAME_CHARS: usize = 80;

/// An edge names this many data, and counts the rest.
const MAX_EDGE_NAMES: usize = 4;

/// A file to which a context adds its tasks. It is flushed when dropped.
pub(crate) struct Dot {
    document: Mutex<Document>,
}

impl Dot {
    /// The process's first `Dot` for a path truncates the file, and the others add to it.
    pub fn open(path: &Path) -> io::Result<Self> {
        let document = Mutex::new(Document::open(path, &GRAPHVIZ)?);
        Ok(Self { document })
    }

    /// Adds a task. `after` has each predecessor's number, and the name of the datum on that edge.
    pub fn task(&self, number: u64, name: &str, place: &str, after: &[(u64, &str)]) {
        let mut after = after.to_vec();
        after.sort_unstable();
        after.dedup();
        let (hue, name, place) = (hue(place), Escaped(name), Escaped(place));
        let mut document = self.document.lock();
        let context = document.number();
        document.push(format_args!(
            "    t{context}_{number} [label=\"{name}\\n#{number} on {place}\", \
             fillcolor=\"{hue:.3} 0.22 1\"];\n"
        ));
        for parallel in after.chunk_by(|a, b| a.0 == b.0) {
            let (earlier, label) = (parallel[0].0, EdgeLabel(parallel));
            document.push(format_args!(
                "    t{context}_{earlier} -> t{context}_{number} [label=\"{label}\"];\n"
            ));
        }
    }

    /// Brings the file up to date, or returns the first error that writing it has met.
    pub fn flush(&self) -> io::Result<()> {
        self.document.lock().flush()
    }
}

/// A place's hue, from 0 to 1, which is the same in all contexts.
fn hue(place: &str) -> f64 {
    const BLUE: f64 = 0.58;
    /// Steps of the golden angle keep any number of hues well apart.
    const STEP: f64 = 0.381_966;
    static PLACES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut places = PLACES.lock();
    let known = places.iter().position(|known| known == place);
    let index = known.unwrap_or_else(|| {
        places.push(place.to_owned());
        places.len() - 1
    });
    (BLUE + index as f64 * STEP).fract()
}

/// The data on the edges between two tasks.
struct EdgeLabel<'a>(&'a [(u64, &'a str)]);

impl Display for EdgeLabel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|&(_, name)| name);
        let mut names = names.filter(|name| !name.is_empty());
        for (position, name) in names.by_ref().take(MAX_EDGE_NAMES).enumerate() {
            // The first space keeps the label off its line.
            let lead = if position == 0 { " " } else { ", " };
            write!(f, "{lead}{}", Escaped(name))?;
        }
        match names.count() {
            0 => Ok(()),
            rest => write!(f, " and {rest} more"),
        }
    }
}

/// A name, as part of a quoted label.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut chars = self.0.chars();
        for c in chars.by_ref().take(MAX_NAME_CHARS) {
            match c {
                '"' | '\\' => write!(f, "\\{c}"),
                '\n' => f.write_str("\\n"),
                // Labels may hold HTML's entities.
                '&' => f.write_str("&amp;"),
                _ if c.is_control() => f.write_char(' '),
                _ => f.write_char(c),
            }?;
        }
        chars.next().map_or(Ok(()), |_| f.write_char('…'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The statements that follow the header.
    fn lines_after(write: impl FnOnce(&Path)) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tasks.dot");
        write(&path);
        let text = std::fs::read_to_string(path).unwrap();
        let lines = text.strip_prefix(GRAPHVIZ.header).unwrap().lines();
        lines.map(|line| line.trim().to_owned()).collect()
    }

    fn node(id: &str, label: &str, place: &str) -> String {
        let hue = hue(place);
        format!(r#"{id} [label="{label} on {place}", fillcolor="{hue:.3} 0.22 1"];"#)
    }

    #[test]
    fn each_context_is_a_cluster_with_its_own_numbers() {
        let lines = lines_after(|path| {
            let first = Dot::open(path).unwrap();
            first.task(0, "fill", "cpu", &[]);
            first.flush().unwrap();
            Dot::open(path).unwrap().task(0, "scan", "cpu", &[]);
            first.task(1, "sum", "host", &[(0, "x")]);
        });
        let expected = [
            "subgraph cluster_1 {",
            r#"label="context 1";"#,
            &node("t1_0", r"fill\n#0", "cpu"),
            "}",
            "subgraph cluster_2 {",
            r#"label="context 2";"#,
            &node("t2_0", r"scan\n#0", "cpu"),
            "}",
            "subgraph cluster_1 {",
            r#"label="context 1";"#,
            &node("t1_1", r"sum\n#1", "host"),
            r#"t1_0 -> t1_1 [label=" x"];"#,
            "}",
            "}",
        ];
        assert_eq!(lines, expected);
        assert!((hue("cpu") - hue("host")).abs() > 0.1);
    }

    #[test]
    fn parallel_edges_are_merged() {
        let mut after = vec![(1, "y"), (2, ""), (1, "x"), (1, "y")];
        after.extend(["a", "b", "c", "d", "e", "f"].map(|name| (0, name)));
        let lines = lines_after(|path| Dot::open(path).unwrap().task(3, "sum", "cpu", &after));
        let expected = [
            r#"t1_0 -> t1_3 [label=" a, b, c, d and 2 more"];"#,
            r#"t1_1 -> t1_3 [label=" x, y"];"#,
            r#"t1_2 -> t1_3 [label=""];"#,
            "}",
            "}",
        ];
        assert_eq!(lines[3..], expected);
    }

    #[test]
    fn names_are_escaped_and_bounded() {
        let escaped = Escaped("\"a\" \\N &lt;\n\0é\\").to_string();
        assert_eq!(escaped, r#"\"a\" \\N &amp;lt;\n é\\"#);
        let longest = "é".repeat(MAX_NAME_CHARS);
        assert_eq!(Escaped(&longest).to_string(), longest);
        assert_eq!(Escaped(&longest.repeat(2)).to_string(), longest + "…");
    }
}

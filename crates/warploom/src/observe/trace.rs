//! A timeline in Chrome's JSON trace format, which Perfetto opens. Each context is a process, and
//! each [lane](super::lanes) of each track is a thread.

use std::fmt::{self, Display, Write};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

use super::document::{Document, Format};
use super::lanes::Lanes;

static CHROME: Format = Format {
    header: "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n",
    separator: ",\n",
    trailer: "\n]}\n",
    brackets: |_| Default::default(),
};

/// Time 0 in all traces: when the first was opened.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Perfetto expects an operating system's ids: no two threads share one, and a thread that shares
/// its process's is special. So these start well above the contexts' numbers.
static NEXT_THREAD: AtomicU32 = AtomicU32::new(1_000_000);

/// A file to which a context adds what ran when. It is flushed when dropped.
pub(crate) struct Trace {
    epoch: Instant,
    state: Mutex<State>,
}

struct State {
    document: Document,
    tracks: Vec<(String, Lanes)>,
}

impl Trace {
    /// The process's first `Trace` for a path truncates the file, and the others add to it.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut document, tracks) = (Document::open(path, &CHROME)?, Vec::new());
        let pid = document.number();
        document.push(format_args!(
            r#"{{"ph":"M","pid":{pid},"name":"process_name","args":{{"name":"context {pid}"}}}}"#
        ));
        Ok(Self {
            epoch: *EPOCH,
            state: Mutex::new(State { document, tracks }),
        })
    }

    /// Adds a slice to `track`, which is a place. Slices may come in any order, and may overlap.
    pub fn slice(&self, track: &str, name: &str, category: &str, time: Range<Instant>) {
        let nanos = |at: Instant| at.saturating_duration_since(self.epoch).as_nanos() as u64;
        let (start, end) = (nanos(time.start), nanos(time.end.max(time.start)));
        let State { document, tracks } = &mut *self.state.lock();
        let known = tracks.iter().position(|(known, _)| known == track);
        let index = known.unwrap_or_else(|| {
            tracks.push((track.to_owned(), Lanes::default()));
            tracks.len() - 1
        });
        let (pid, (_, lanes)) = (document.number(), &mut tracks[index]);
        let tid = lanes.deal(start..=end, |lane| open_thread(document, track, lane));
        let (ts, dur) = (Micros(start), Micros(end - start));
        let (name, cat) = (Escaped(name), Escaped(category));
        document.push(format_args!(
            r#"{{"ph":"X","pid":{pid},"tid":{tid},"ts":{ts},"dur":{dur},"name":"{name}","cat":"{cat}"}}"#
        ));
    }

    /// Brings the file up to date, or returns the first error that writing it has met.
    pub fn flush(&self) -> io::Result<()> {
        self.state.lock().document.flush()
    }
}

/// Names a thread for a lane of a track, and returns its id.
fn open_thread(document: &mut Document, track: &str, lane: u64) -> u32 {
    let (pid, tid) = (document.number(), NEXT_THREAD.fetch_add(1, Relaxed));
    let name = match lane {
        0 => Escaped(track).to_string(),
        _ => format!("{} ({})", Escaped(track), lane + 1),
    };
    document.push(format_args!(
        r#"{{"ph":"M","pid":{pid},"tid":{tid},"name":"thread_name","args":{{"name":"{name}"}}}}"#
    ));
    tid
}

/// Nanoseconds, which print exactly as microseconds.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// The inside of a JSON string.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;

    fn during(nanos: Range<u64>) -> Range<Instant> {
        let at = |nanos| *EPOCH + Duration::from_nanos(nanos);
        at(nanos.start)..at(nanos.end)
    }

    /// Each slice as its process, its thread's name, and its name, category, start and length.
    fn slices(path: &Path) -> Vec<Value> {
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let events = file["traceEvents"].as_array().unwrap();
        let threads: Vec<_> = events
            .iter()
            .filter(|e| e["name"] == "thread_name")
            .collect();
        let describe = |e: &Value| {
            let thread = threads.iter().find(|t| t["tid"] == e["tid"]).unwrap();
            assert_eq!(thread["pid"], e["pid"]);
            let lane = &thread["args"]["name"];
            json!([e["pid"], lane, e["name"], e["cat"], e["ts"], e["dur"]])
        };
        events
            .iter()
            .filter(|e| e["ph"] == "X")
            .map(describe)
            .collect()
    }

    #[test]
    fn slices_that_overlap_get_lanes_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("trace.json");
        let trace = Trace::open(&path).unwrap();
        assert!(slices(&path).is_empty());
        trace.slice("cuda:0", "b", "kernel", during(2000..4001));
        trace.slice("cuda:0", "a", "copy", during(1050..3050));
        trace.flush().unwrap();
        assert_eq!(slices(&path).len(), 2);
        trace.slice("host", "c", "closure", during(2000..3000));
        trace.slice("cuda:0", "d", "kernel", during(0..1000));
        drop(trace);
        let expected = [
            json!([1, "cuda:0", "b", "kernel", 2.0, 2.001]),
            json!([1, "cuda:0 (2)", "a", "copy", 1.05, 2.0]),
            json!([1, "host", "c", "closure", 2.0, 1.0]),
            json!([1, "cuda:0", "d", "kernel", 0.0, 1.0]),
        ];
        assert_eq!(slices(&path), expected);
    }

    #[test]
    fn any_name_and_any_time_are_valid() {
        let folder = tempfile::tempdir().unwrap();
        let (path, odd) = (folder.path().join("trace.json"), "\"\\\n\0\u{1f}é🧵");
        let (trace, Range { start, end }) = (Trace::open(&path).unwrap(), during(1000..2000));
        trace.slice(odd, odd, odd, end..start);
        trace.slice("host", "", "", *EPOCH - Duration::from_millis(1)..start);
        trace.flush().unwrap();
        let expected = [
            json!([1, odd, odd, odd, 2.0, 0.0]),
            json!([1, "host", "", "", 0.0, 1.0]),
        ];
        assert_eq!(slices(&path), expected);
    }

    #[test]
    fn contexts_that_write_at_once_are_processes_of_one_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("trace.json");
        let context = || {
            let trace = Trace::open(&path).unwrap();
            (0..2000).for_each(|n| trace.slice("cpu", "task", "kernel", during(n..n + 1)));
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(context)));
        let slices = slices(&path);
        let count = |pid| slices.iter().filter(|slice| slice[0] == pid).count();
        assert_eq!([1, 2, 3, 4].map(count), [2000; 4]);
    }
}

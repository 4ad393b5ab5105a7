//! A text file that is written as a stream, and is whole after each write.
//!
//! The file is a header, any number of chunks, and a trailer. A writer gathers entries until it has
//! a chunk, which it writes over the trailer, with a new trailer after it. So a process that is
//! killed loses only its last entries. All the writers of one path take turns at its [`Tail`].

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

const CHUNK_BYTES: usize = 64 << 10;

/// Each file that this process has begun. It is kept for good, so that a later writer adds to it.
static TAILS: Mutex<BTreeMap<PathBuf, Arc<Mutex<Tail>>>> = Mutex::new(BTreeMap::new());

/// The text around the entries.
pub(super) struct Format {
    pub header: &'static str,
    pub separator: &'static str,
    pub trailer: &'static str,
    /// What opens and what closes each chunk of the writer with this number.
    pub brackets: fn(u32) -> [String; 2],
}

/// What the writers of one file share.
struct Tail {
    format: &'static Format,
    /// Where the trailer starts.
    position: u64,
    writers: u32,
}

impl Tail {
    /// The tail of `file`, which is begun afresh unless it is as this process left it.
    fn of(file: &mut File, path: &Path, format: &'static Format) -> io::Result<Arc<Mutex<Self>>> {
        let (mut tails, path) = (TAILS.lock(), path.canonicalize()?);
        if let Some(shared) = tails.get(&path) {
            let tail = shared.lock();
            if file.metadata()?.len() == tail.position + tail.format.trailer.len() as u64 {
                return match tail.format.header == format.header {
                    true => Ok(Arc::clone(shared)),
                    false => Err(io::Error::other("it holds output of another kind")),
                };
            }
        }
        *file = File::create(&path)?;
        write_at(file, 0, &[format.header, format.trailer].concat())?;
        let tail = Arc::new(Mutex::new(Self {
            format,
            position: format.header.len() as u64,
            writers: 0,
        }));
        tails.insert(path, Arc::clone(&tail));
        Ok(tail)
    }

    fn append(&mut self, file: &mut File, chunk: &str) -> io::Result<()> {
        let Format {
            header,
            separator,
            trailer,
            ..
        } = *self.format;
        let is_first = self.position == header.len() as u64;
        let text = [if is_first { "" } else { separator }, chunk, trailer].concat();
        if let Err(error) = write_at(file, self.position, &text) {
            // On a full disk there is still room for the old trailer, which saves the rest.
            let _ = file.set_len(self.position + trailer.len() as u64);
            let _ = write_at(file, self.position, trailer);
            return Err(error);
        }
        self.position += (text.len() - trailer.len()) as u64;
        Ok(())
    }
}

fn write_at(file: &mut File, position: u64, text: &str) -> io::Result<()> {
    file.seek(SeekFrom::Start(position))?;
    file.write_all(text.as_bytes())
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    let text = format!("cannot write {}: {error}", path.display());
    io::Error::new(error.kind(), text)
}

/// One writer's share of a file. It is flushed when dropped.
pub(super) struct Document {
    format: &'static Format,
    path: PathBuf,
    file: File,
    tail: Arc<Mutex<Tail>>,
    number: u32,
    entries: String,
    /// The first failure, after which nothing more is written.
    error: Option<io::Error>,
}

impl Document {
    pub fn open(path: &Path, format: &'static Format) -> io::Result<Self> {
        Self::try_open(path, format).map_err(|error| cannot_write(path, &error))
    }

    fn try_open(path: &Path, format: &'static Format) -> io::Result<Self> {
        // Opening a pipe would wait for its reader.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        let tail = Tail::of(&mut file, path, format)?;
        let number = {
            let mut tail = tail.lock();
            tail.writers += 1;
            tail.writers
        };
        Ok(Self {
            format,
            path: path.to_owned(),
            file,
            tail,
            number,
            entries: String::new(),
            error: None,
        })
    }

    /// Tells this writer from the file's others. The first is 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn push(&mut self, entry: fmt::Arguments<'_>) {
        if !self.entries.is_empty() {
            self.entries += self.format.separator;
        }
        (self.entries.write_fmt(entry)).expect("a string takes any text");
        if self.entries.len() >= CHUNK_BYTES {
            self.write_chunk();
        }
    }

    /// Writes all the entries so far, or returns the first failure that there has been.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_chunk();
        let error = self.error.as_ref();
        error.map_or(Ok(()), |error| Err(cannot_write(&self.path, error)))
    }

    fn write_chunk(&mut self) {
        if self.error.is_none() && !self.entries.is_empty() {
            let [open, close] = (self.format.brackets)(self.number);
            let chunk = open + &self.entries + &close;
            self.error = self.tail.lock().append(&mut self.file, &chunk).err();
        }
        self.entries.clear();
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        self.write_chunk();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    static LIST: Format = Format {
        header: "[",
        separator: ",",
        trailer: "]",
        brackets: |number| [format!("{number}("), ")".to_owned()],
    };

    fn scratch() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("list");
        (folder, path)
    }

    fn write(path: &Path, entry: &str) -> Document {
        let mut document = Document::open(path, &LIST).unwrap();
        document.push(format_args!("{entry}"));
        document
    }

    fn read(path: &Path) -> String {
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn the_first_writer_truncates_and_the_others_add() {
        let (folder, path) = scratch();
        fs::write(&path, "from an earlier process").unwrap();
        let mut first = write(&path, "a");
        assert_eq!(read(&path), "[]");
        first.push(format_args!("b"));
        first.flush().unwrap();
        assert_eq!(read(&path), "[1(a,b)]");
        fs::create_dir(folder.path().join("detour")).unwrap();
        drop(write(&folder.path().join("detour/../list"), "c"));
        first.push(format_args!("d"));
        drop(first);
        drop(write(&path, "e"));
        assert_eq!(read(&path), "[1(a,b),2(c),1(d),3(e)]");
    }

    #[test]
    fn a_file_that_was_removed_is_begun_again() {
        let (_folder, path) = scratch();
        drop(write(&path, "a"));
        fs::remove_file(&path).unwrap();
        drop(write(&path, "b"));
        assert_eq!(read(&path), "[1(b)]");
    }

    #[test]
    fn entries_do_not_pile_up_in_memory() {
        let (_folder, path) = scratch();
        let mut document = write(&path, "a");
        for number in 0..100_000 {
            document.push(format_args!("{number}"));
            assert!(document.entries.len() < CHUNK_BYTES);
        }
        assert!(read(&path).ends_with(")]"));
    }

    #[test]
    fn a_failure_is_remembered_and_spares_what_was_written() {
        let (_folder, path) = scratch();
        let mut document = write(&path, "a");
        document.flush().unwrap();
        let writable = std::mem::replace(&mut document.file, File::open(&path).unwrap());
        document.push(format_args!("{}", "b".repeat(CHUNK_BYTES)));
        document.file = writable;
        for _ in 0..2 {
            document.push(format_args!("c"));
            let error = document.flush().unwrap_err().to_string();
            assert!(error.contains(path.to_str().unwrap()), "{error}");
        }
        assert_eq!(read(&path), "[1(a)]");
    }

    #[test]
    fn a_path_that_will_not_do_is_named() {
        static OTHER: Format = Format {
            header: "{",
            ..LIST
        };
        let (folder, path) = scratch();
        let _list = write(&path, "a");
        for (path, cause) in [
            (folder.path(), "not a regular file"),
            (&folder.path().join("missing/list"), "os error"),
            (&path, "another kind"),
        ] {
            let error = Document::open(path, &OTHER).err().unwrap().to_string();
            assert!(error.contains(path.to_str().unwrap()), "{error}");
            assert!(error.contains(cause), "{error}");
        }
    }
}

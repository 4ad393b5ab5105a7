//! Cubins on disk. Any trouble with the cache costs a recompile and nothing else.
//!
//! An entry is the whole key, a NUL, the cubin, and a checksum of those. As the key is compared in
//! full, the hash that names the file need be neither strong nor stable.

use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io, process};

/// How each key starts, and so each entry.
pub(super) const KEY_START: &str = "// NVRTC ";

/// The folder of compiled kernels, which need not exist.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// An entry, or the draft of one.
#[derive(Debug)]
pub struct CacheFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
}

impl Cache {
    /// The cache for this [`cache_dir`](crate::Settings::cache_dir).
    pub fn under(root: &Path) -> Self {
        let folder = root.join("cuda");
        Self { folder }
    }

    /// The folder that holds the entries.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The cache's own files, known by both name and contents, as the folder may hold others.
    /// One that has such a name and cannot be read is an error of its own.
    pub fn files(&self) -> io::Result<Vec<io::Result<CacheFile>>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?.collect::<io::Result<Vec<_>>>()?,
        };
        let named = listing
            .iter()
            .filter(|file| file.file_name().to_str().is_some_and(is_our_name));
        let files = named.filter_map(|file| match recognise(file) {
            // Another process has renamed its draft, or cleared the cache.
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => {
                let message = format!("cannot read {}: {error}", file.path().display());
                Some(Err(io::Error::new(error.kind(), message)))
            }
            Ok(file) => file.map(Ok),
        });
        Ok(files.collect())
    }

    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (contents, checksum) = entry.split_last_chunk()?;
        let cubin = contents.strip_prefix(key.as_bytes())?.strip_prefix(b"\0")?;
        (hash(contents).to_le_bytes() == *checksum).then(|| cubin.to_vec())
    }

    /// Writes an entry in one step, so that processes can share the folder.
    pub(super) fn put(&self, key: &str, cubin: &[u8]) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);

        let mut entry = [key.as_bytes(), b"\0", cubin].concat();
        entry.extend(hash(&entry).to_le_bytes());
        let (path, number) = (self.path(key), DRAFTS.fetch_add(1, Ordering::Relaxed));
        let draft = path.with_extension(format!("{}-{number}.draft", process::id()));
        fs::create_dir_all(&self.folder)?;
        fs::write(&draft, entry)
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn path(&self, key: &str) -> PathBuf {
        let name = format!("{:016x}.entry", hash(key.as_bytes()));
        self.folder.join(name)
    }
}

fn is_our_name(name: &str) -> bool {
    let is_hash = |text: &str| {
        text.len() == 16 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    match Vec::from_iter(name.split('.'))[..] {
        [hash, "entry"] => is_hash(hash),
        [hash, writer, "draft"] => is_hash(hash) && writer.split('-').map(is_number).eq([true; 2]),
        _ => false,
    }
}

fn recognise(file: &fs::DirEntry) -> io::Result<Option<CacheFile>> {
    let (path, metadata) = (file.path(), file.metadata()?);
    if !metadata.is_file() {
        return Ok(None);
    }
    let mut start = Vec::new();
    fs::File::open(&path)?
        .take(KEY_START.len() as u64)
        .read_to_end(&mut start)?;
    // A crash can leave a file that ends anywhere.
    let is_ours = KEY_START.as_bytes().starts_with(&start);
    let bytes = metadata.len();
    Ok(is_ours.then_some(CacheFile { path, bytes }))
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_only_what_was_put_under_that_key() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        assert_eq!(cache.get("key"), None);
        cache.put("key", b"cubin").unwrap();
        assert_eq!(cache.get("key").unwrap(), b"cubin");

        // Two keys whose hashes collide, and of which one starts the other.
        fs::copy(cache.path("key"), cache.path("ke")).unwrap();
        assert_eq!(cache.get("ke"), None);
    }

    #[test]
    fn what_was_put_is_listed() {
        let root = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::under(root.path()), format!("{KEY_START}13.0"));
        assert!(cache.files().unwrap().is_empty());
        cache.put(&key, b"cubin").unwrap();
        let files = cache.files().unwrap().into_iter();
        let paths = Vec::from_iter(files.map(|file| file.unwrap().path));
        assert_eq!(paths, [cache.path(&key)]);
    }

    #[test]
    fn any_damage_is_a_miss() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        cache.put("key", b"cubin").unwrap();
        let entry = fs::read(cache.path("key")).unwrap();
        for position in 0..entry.len() {
            let mut flipped = entry.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped, &entry[..position]] {
                fs::write(cache.path("key"), damaged).unwrap();
                assert_eq!(cache.get("key"), None);
            }
        }
    }

    #[test]
    fn a_failed_write_leaves_no_draft() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        fs::create_dir_all(cache.path("key")).unwrap();
        assert!(cache.put("key", b"cubin").is_err());
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }
}

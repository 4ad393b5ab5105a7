//! Cubins on disk. Any trouble with the cache costs a recompile and nothing else.
//!
//! An entry is the whole key, a NUL, the cubin, and a checksum of those. As the key is compared in
//! full, the hash that names the file need be neither strong nor stable.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io, process};

#[derive(Debug)]
pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn under(root: &Path) -> Self {
        let folder = root.join("cuda");
        Self { folder }
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (contents, checksum) = entry.split_last_chunk()?;
        let cubin = contents.strip_prefix(key.as_bytes())?.strip_prefix(b"\0")?;
        (hash(contents).to_le_bytes() == *checksum).then(|| cubin.to_vec())
    }

    /// Writes an entry in one step, so that processes can share the folder.
    pub fn put(&self, key: &str, cubin: &[u8]) -> io::Result<()> {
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

//! Compiled kernels on disk, so that only the first process compiles them.

use std::hash::Hash;
use std::io::Write;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use xxhash_rust::xxh3::Xxh3;

/// A folder of entries, each named by a hash of all that decides its contents.
///
/// It only saves time: where there is no such folder, or it cannot be written, each process compiles for itself.
pub(super) struct Cache(Option<PathBuf>);

/// Names an entry.
#[derive(Clone, Copy)]
pub(super) struct Key(pub [u8; 16]);

impl Key {
    pub fn of(causes: impl Hash) -> Self {
        let mut hasher = Xxh3::new();
        causes.hash(&mut hasher);
        Self(hasher.digest128().to_le_bytes())
    }

    /// What an entry starts with, which shows both damage and a wrong name.
    fn seal(self, contents: &[u8]) -> [u8; 16] {
        Self::of((self.0, contents)).0
    }
}

impl Cache {
    /// The cache in `folder`, or by default in the user's folder of caches.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self(folder.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("ferreco/cuda"))))
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(format!("{:032x}", u128::from_le_bytes(key.0))))
    }

    /// The contents of an entry, unless it is missing or damaged.
    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let entry = std::fs::read(self.path(key)?).ok()?;
        let (seal, contents) = entry.split_first_chunk()?;
        (*seal == key.seal(contents)).then(|| contents.to_vec())
    }

    /// Makes or replaces an entry. Other processes see all of it or nothing.
    pub fn put(&self, key: Key, contents: &[u8]) {
        let (Some(folder), Some(path)) = (&self.0, self.path(key)) else { return };
        let write = || -> std::io::Result<_> {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&[&key.seal(contents), contents].concat())?;
            Ok(file.persist(path)?)
        };
        drop(write());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_under_its_own_name_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().join("new")));
        let [key, other] = [Key::of(("ab", "c")), Key::of(("a", "bc"))];
        cache.put(key, b"code");
        assert_eq!([cache.get(key), cache.get(other)], [Some(b"code".to_vec()), None]);

        let path = cache.path(key).unwrap();
        let whole = std::fs::read(&path).unwrap();
        std::fs::write(cache.path(other).unwrap(), &whole).unwrap();
        assert_eq!(cache.get(other), None);
        for damaged in [&[], &whole[..19], &[&whole[..16], b"coda"].concat()[..]] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get(key), None);
        }
    }
}

//! Caches replies on disk, one file per distinct request. A file contains the replies and no part
//! of the request.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::guide::proposals::Completions;

/// The version of the file format. Each version has its own directory.
const FORMAT_VERSION: &str = "v1";

pub(super) struct CacheEntry {
    directory: PathBuf,
    path: PathBuf,
}

impl CacheEntry {
    pub fn new(cache_directory: &Path, request: &impl Serialize) -> CacheEntry {
        let digest = Sha256::digest(serde_json::json!(request).to_string());
        let name: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let directory = cache_directory.join(FORMAT_VERSION);
        CacheEntry { path: directory.join(name + ".json"), directory }
    }

    /// Loads the cached replies. A corrupt file is a cache miss, and is replaced after the next
    /// request.
    pub fn load_replies(&self) -> Option<Completions> {
        serde_json::from_slice(&std::fs::read(&self.path).ok()?).ok()
    }

    /// Writes `replies` atomically.
    pub fn store_replies(&self, replies: &Completions) -> io::Result<()> {
        std::fs::create_dir_all(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(&serde_json::to_vec(replies)?)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

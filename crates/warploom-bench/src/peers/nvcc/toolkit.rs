//! Where `nvcc`, CUDASTF and the built programs are.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context as _, Result};

const CUDASTF: &str = "cuda/experimental/stf.cuh";
const NO_NVCC: &str = "its peer needs `nvcc`, which is not in PATH, CUDA_HOME, CUDA_PATH, \
                       CONDA_PREFIX or /usr/local/cuda; install a CUDA toolkit, 12 or later, as \
                       with `conda install -c conda-forge cuda-nvcc`";
const GET_CUDASTF: &str = "install it with `micromamba create --prefix PREFIX --channel \
                           conda-forge cccl=3.2.0`, and set WARPLOOM_CCCL=PREFIX";

fn variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

pub fn nvcc() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].map(variable);
    let toolkits = toolkits.into_iter().flatten();
    let toolkits = toolkits.chain(["/usr/local/cuda".into()]);
    let folders = env::split_paths(&path).chain(toolkits.map(|root| root.join("bin")));
    let mut candidates = folders.map(|folder| folder.join("nvcc"));
    let found = candidates.find(|file| file.is_file()).context(NO_NVCC)?;
    // It is run in another folder.
    Ok(std::path::absolute(found)?)
}

/// The include folder of a CCCL that has CUDASTF. That of toolkit 13.0 does not, but a later one may.
pub fn cccl_with_cudastf(nvcc: &Path) -> Result<PathBuf> {
    if let Some(named) = variable("WARPLOOM_CCCL") {
        let name = named.display();
        return cudastf_under(&named).with_context(|| {
            format!("its peer is CUDASTF, but WARPLOOM_CCCL={name} has no {CUDASTF}; {GET_CUDASTF}")
        });
    }
    let nvcc = fs::canonicalize(nvcc)?;
    let toolkit = nvcc.ancestors().nth(2).map(Path::to_owned);
    let mut prefixes = variable("CONDA_PREFIX").into_iter().chain(toolkit);
    let found = prefixes.find_map(|prefix| cudastf_under(&prefix));
    found.with_context(|| {
        format!("its peer is CUDASTF, which is not in CONDA_PREFIX or the toolkit; {GET_CUDASTF}")
    })
}

/// Takes a prefix, or the include folder itself.
fn cudastf_under(prefix: &Path) -> Option<PathBuf> {
    let targets = fs::read_dir(prefix.join("targets")).into_iter().flatten();
    let targets = targets.flatten().map(|target| target.path());
    let roots = [prefix.to_owned()].into_iter().chain(targets);
    let mut folders =
        roots.flat_map(|root| ["", "cccl", "include", "include/cccl"].map(|part| root.join(part)));
    fs::canonicalize(folders.find(|folder| folder.join(CUDASTF).is_file())?).ok()
}

/// A folder beside that of Warploom's cubins.
pub fn cache() -> PathBuf {
    let of_user = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let of_warploom = variable("WARPLOOM_CACHE_DIR").or_else(|| Some(of_user?.join("warploom")));
    of_warploom.map_or_else(|| "warploom-peers".into(), |folder| folder.join("peers"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cudastf_is_found_from_its_prefix_or_its_include_folder() {
        for layout in ["include/cccl", "targets/x86_64-linux/include/cccl"] {
            let temporary = tempfile::tempdir().unwrap();
            let prefix = fs::canonicalize(&temporary).unwrap();
            let folder = prefix.join(layout);
            fs::create_dir_all(folder.join("cuda/experimental")).unwrap();
            assert_eq!(cudastf_under(&prefix), None);

            fs::write(folder.join(CUDASTF), "").unwrap();
            for named in [&prefix, folder.parent().unwrap(), &folder] {
                assert_eq!(cudastf_under(named).as_ref(), Some(&folder));
            }
        }
    }
}

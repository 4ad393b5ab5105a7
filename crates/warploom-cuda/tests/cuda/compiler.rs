//! Opening NVRTC, its errors, and the cache in front of it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use warploom_cuda::{Nvrtc, Settings};
use warploom_hal::Error;

use crate::harness::{child, is_child, nvrtc, passed, settings};
use crate::source::{axpy, warp_sum};

fn refusal(path: &Path) -> String {
    let settings = Settings {
        nvrtc: Some(path.to_owned()),
        ..Settings::default()
    };
    match Nvrtc::open(&settings) {
        Err(Error::Unavailable(text)) => text.replace(path.to_str().unwrap(), "PATH"),
        other => panic!("expected no NVRTC, found {other:?}"),
    }
}

fn caching_in(folder: &Path) -> Nvrtc {
    let settings = Settings {
        cache_dir: Some(folder.to_owned()),
        ..settings()
    };
    Nvrtc::open(&settings).unwrap()
}

#[test]
fn a_missing_nvrtc_is_one_line_with_a_way_out() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        refusal(folder.path()),
        "no usable NVRTC: looked for libnvrtc.so.13 or libnvrtc.so.12 at PATH, which \
         WARPLOOM_NVRTC names; get it with `pip install nvidia-cuda-nvrtc` or a CUDA toolkit, or \
         set WARPLOOM_NVRTC to the library or its folder"
    );

    fs::write(folder.path().join("libnvrtc.so.13"), "not a library").unwrap();
    let text = refusal(folder.path());
    assert!(text.contains("(PATH/libnvrtc.so.13: "), "{text}");
    assert_eq!(text.lines().count(), 1);
}

#[test]
fn a_refused_compile_has_the_compilers_words() {
    let Some(nvrtc) = nvrtc() else { return };
    let Err(Error::Compile(text)) = nvrtc.compile(&axpy(), 1) else {
        panic!("there is no sm_1");
    };
    assert!(
        text.contains("NVRTC_ERROR") && text.contains("gpu-architecture"),
        "{text}"
    );
}

#[test]
fn the_cache_is_reused_mended_and_kept_apart_by_kernel() {
    let Some(_) = nvrtc() else { return };
    let root = tempfile::tempdir().unwrap();
    let entries = || {
        let entries = fs::read_dir(root.path().join("cuda")).unwrap();
        entries
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
    };
    let cubin = caching_in(root.path()).compile(&axpy(), 90).unwrap();
    let [entry] = entries().try_into().unwrap();
    let written = || fs::metadata(&entry).unwrap().modified().unwrap();

    let (first_written, nvrtc) = (written(), caching_in(root.path()));
    assert_eq!(nvrtc.compile(&axpy(), 90).unwrap(), cubin);
    assert_eq!(written(), first_written);

    fs::write(&entry, "damaged").unwrap();
    assert_eq!(nvrtc.compile(&axpy(), 90).unwrap().len(), cubin.len());
    assert!(fs::read(&entry).unwrap().len() > cubin.len());

    assert_ne!(nvrtc.compile(&warp_sum(), 90).unwrap(), cubin);
    assert_eq!(entries().len(), 2);
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let Some(_) = nvrtc() else { return };
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let cubin = caching_in(not_a_folder.path()).compile(&axpy(), 90);
    assert!(!cubin.unwrap().is_empty());
}

#[test]
fn a_damaged_entry_in_a_read_only_cache_costs_only_a_recompile() {
    let Some(_) = nvrtc() else { return };
    let root = tempfile::tempdir().unwrap();
    let (nvrtc, folder) = (caching_in(root.path()), root.path().join("cuda"));
    let cubin = nvrtc.compile(&axpy(), 90).unwrap();
    let entry = fs::read_dir(&folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, &whole[..whole.len() - 100]).unwrap();

    let set_mode = |mode| fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let again = nvrtc.compile(&axpy(), 90);
    set_mode(0o755);
    assert_eq!(again.unwrap().len(), cubin.len());

    // Permissions do not stop root, but no one can replace a folder with a file.
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!(nvrtc.compile(&axpy(), 90).unwrap().len(), cubin.len());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn processes_share_a_cache() {
    let Some(_) = nvrtc() else { return };
    let compile_both = |folder: &Path| {
        let nvrtc = caching_in(folder);
        for kernel in [axpy(), warp_sum()] {
            assert!(nvrtc.compile(&kernel, 90).unwrap().starts_with(b"\x7fELF"));
        }
    };
    if is_child() {
        return compile_both(env::var_os("WARPLOOM_CACHE_DIR").unwrap().as_ref());
    }

    let root = tempfile::tempdir().unwrap();
    let mut command = child();
    command.env("WARPLOOM_CACHE_DIR", root.path());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    for process in [(); 3].map(|()| command.spawn().unwrap()) {
        passed(process.wait_with_output().unwrap());
    }
    let written = || {
        let entries = fs::read_dir(root.path().join("cuda")).unwrap();
        let written = entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap());
        written.collect::<Vec<_>>()
    };
    let before = written();
    assert_eq!(before.len(), 2, "no draft is left");
    compile_both(root.path());
    assert_eq!(written(), before, "both entries are whole");
}

//! `warploom doctor`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;
use warploom::{Context, Engine, Place};
use warploom_testkit::{Need, skip};

use crate::rig::{Run, VULKAN_DRIVERS, finish, inherit, warploom};

const RIGHT: &str = "ran two kernels, with the right results";

fn doctor(variables: &[(&str, &str)]) -> Run {
    finish(warploom(&["doctor"]).envs(variables.iter().copied()))
}

#[track_caller]
fn the_cpu_works(run: &Run) {
    for place in ["cpu", "cpu-interp", "check"] {
        run.reports("ok", place, &["1024 threads, with 227.0 KiB", RIGHT]);
    }
}

/// The file that ends a library's entry.
#[track_caller]
fn names_a_file(run: &Run, library: &str, name: &str) {
    run.reports("ok", library, &[", at /", name]);
    let entry = run.entry(library);
    assert!(
        Path::new(entry.split_once(", at ").unwrap().1).is_file(),
        "{entry}"
    );
}

#[test]
fn missing_hardware_is_no_failure() {
    let run = doctor(&[("WARPLOOM_WORKERS", "3"), ("WARPLOOM_PALCE", "cuda:0")]);
    assert!(run.passed().ends_with("\nNothing failed.\n"));
    the_cpu_works(&run);
    run.reports("ok", "cpu-interp", &["on 3 workers"]);
    run.reports("missing", "wgpu", &["install the GPU's driver"]);
    run.reports(
        "unused",
        "WARPLOOM_PALCE",
        &["not one of Warploom's settings"],
    );
    run.reports("ok", "default", &["opens cpu"]);
}

#[test]
fn the_jit_and_its_library_are_named() {
    let ctx = Context::builder().place(Place::cpu()).build().unwrap();
    if ctx.engine() != Engine::Jit {
        return skip(Need::Cpu, "there is no libLLVM");
    }
    let mut command = warploom(&["doctor"]);
    inherit(&mut command, &["WARPLOOM_LLVM"]);
    let run = finish(&mut command);
    names_a_file(&run, "libLLVM", "libLLVM");
    run.reports("ok", "cpu", &["the JIT"]);
}

#[test]
fn each_bad_setting_is_named_and_the_rest_is_still_checked() {
    let bad = [
        ("WARPLOOM_PLACE", "gpu", "`gpu`"),
        ("WARPLOOM_MODE", "fast", "use `stream` or `graph`"),
        ("WARPLOOM_MEMORY_LIMIT", "lots", "give a size"),
        (
            "WARPLOOM_DOT",
            "/no/graph.dot",
            "cannot write /no/graph.dot",
        ),
        ("WARPLOOM_TRACE", "/", "not a regular file"),
        ("WARPLOOM_CHECK_SEED", "-1", "give a whole number"),
        ("WARPLOOM_CHECK_MEMORY", "lots", "give a size"),
        ("WARPLOOM_CHECK_PROFILE", "yes", "give 0 or 1"),
        ("WARPLOOM_PRINT", "ptx", "`ptx`"),
        ("WARPLOOM_WORKERS", "0", "give a number from 1"),
        (
            "WARPLOOM_GREEN_CONTEXT_SIZE",
            "half",
            "give a number from 1",
        ),
        (
            "WARPLOOM_LLVM",
            "/no/libLLVM.so",
            "rustup's toolchains bring one",
        ),
        ("WARPLOOM_NVRTC", "/no/libnvrtc.so", "pip install"),
        (
            "WARPLOOM_CACHE_DIR",
            "/dev/null/cache",
            "/dev/null is not a folder",
        ),
    ];
    let run = doctor(&bad.map(|(name, value, _)| (name, value)));
    run.failed_with("14 checks failed: WARPLOOM_PLACE, WARPLOOM_MODE,");
    for (name, _, message) in bad {
        run.reports("FAILED", name, &[message]);
    }
    the_cpu_works(&run);

    // A new setting must be taught to the doctor.
    let read = include_str!("../../../warploom/src/settings.rs").split('"');
    for name in read.filter(|text| text.starts_with("WARPLOOM_")) {
        assert!(bad.iter().any(|(known, ..)| *known == name), "{name}");
    }
}

#[test]
fn a_setting_that_is_not_text_is_an_error() {
    let run = finish(warploom(&["doctor"]).env("WARPLOOM_PLACE", OsStr::from_bytes(b"cpu\xff")));
    run.failed_with("1 check failed: WARPLOOM_PLACE");
}

#[test]
fn a_named_place_must_be_there() {
    let run = doctor(&[("WARPLOOM_PLACE", "wgpu:7")]);
    run.failed_with("1 check failed: default");
    run.reports("FAILED", "default", &["cannot open wgpu:7"]);
    the_cpu_works(&run);
}

#[test]
fn a_place_that_fails_does_not_stop_the_report() {
    let run = doctor(&[("WARPLOOM_CHECK_MEMORY", "1")]);
    run.failed_with("1 check failed: check");
    run.reports("FAILED", "check", &["the checker", "WARPLOOM_CHECK_MEMORY"]);
    run.reports("ok", "default", &[]);
}

#[test]
fn the_users_trace_and_graph_are_left_alone() {
    let folder = tempdir().unwrap();
    let [trace, graph] = ["trace.json", "graph.dot"].map(|name| folder.path().join(name));
    fs::write(&trace, "yesterday's").unwrap();
    let mut command = warploom(&["doctor"]);
    finish(
        command
            .env("WARPLOOM_TRACE", &trace)
            .env("WARPLOOM_DOT", &graph),
    )
    .passed();
    assert_eq!(fs::read_to_string(trace).unwrap(), "yesterday's");
    assert!(!graph.exists());
}

#[test]
fn a_driver_that_crashes_is_reported() {
    let folder = tempdir().unwrap();
    let source = folder.path().join("driver.c");
    let dying = r#"
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void die(void) { fputs("last words\n", stderr); abort(); }"#;
    fs::write(&source, dying).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"])
        .arg(folder.path().join("libcuda.so"))
        .arg(source);
    assert!(cc.status().unwrap().success());

    let run = finish(
        warploom(&["doctor"])
            .env("LD_LIBRARY_PATH", folder.path())
            .current_dir(&folder),
    );
    run.failed_with("failed: libcuda");
    run.reports("FAILED", "libcuda", &["crashed", "SIGABRT", "last words"]);
    the_cpu_works(&run);
}

#[test]
fn a_wgpu_adapter_is_described_and_tried() {
    if let Err(why) = Context::builder().place(Place::wgpu(0)).build() {
        return skip(Need::Wgpu, why);
    }
    let mut command = warploom(&["doctor"]);
    inherit(&mut command, &VULKAN_DRIVERS);
    let run = finish(&mut command);
    names_a_file(&run, "Vulkan", "libvulkan.so");
    run.reports(
        "ok",
        "wgpu:0",
        &["on Vulkan", "a datum", "strict IEEE floats", RIGHT],
    );
}

#[test]
fn a_cuda_gpu_is_described_and_tried() {
    if let Err(why) = Context::builder().place(Place::cuda(0)).build() {
        return skip(Need::Cuda, why);
    }
    let cache = tempdir().unwrap();
    let mut command = warploom(&["doctor"]);
    inherit(&mut command, &["CUDA_VISIBLE_DEVICES", "WARPLOOM_NVRTC"]);
    let run = finish(command.env("WARPLOOM_CACHE_DIR", cache.path()));
    run.passed();
    names_a_file(&run, "libcuda", "libcuda.so");
    names_a_file(&run, "NVRTC", "libnvrtc");
    run.reports("ok", "cuda:0", &["sm_", "SMs", "free for data", RIGHT]);
    run.reports("ok", "default", &["opens cuda:0"]);
    assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs the emulator"]
fn an_emulated_cuda_driver_that_is_too_old_fails() {
    let run = doctor(&[("WARPLOOM_EMULATE_DRIVER", "11080")]);
    run.failed_with("1 check failed: libcuda");
    run.reports(
        "FAILED",
        "libcuda",
        &["supports CUDA 11.8, but 12.0 is needed", "it is at /"],
    );
    the_cpu_works(&run);
}

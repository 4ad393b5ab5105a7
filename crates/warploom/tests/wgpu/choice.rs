//! Which place is opened, and what is shown of its kernels.

use warploom::prelude::*;
use warploom::{Engine, ErrorKind, Language};

use crate::child::output_of;
use crate::errors::assert_refused;
use crate::rig::{Rig, add};

#[test]
fn only_an_adapter_that_is_hardware_is_chosen_unasked() {
    let Some(_rig) = Rig::new() else {
        return;
    };
    output_of(&[("WARPLOOM_PLACE", "")], || {
        let is_best =
            warploom_wgpu::hardware_count() > 0 && warploom_cuda::gpu_count().unwrap_or(0) == 0;
        assert_eq!(Context::new().unwrap().engine() == Engine::Wgpu, is_best);
        assert_eq!(Place::all_devices() == Place::wgpu(0), is_best);
    });
}

#[test]
fn any_is_opened_by_name() {
    let Some(Rig { adapter, .. }) = Rig::new() else {
        return;
    };
    output_of(&[("WARPLOOM_PLACE", "wgpu")], || {
        let ctx = Context::new().unwrap();
        assert_eq!(
            format!("{} ({})", ctx.place(), ctx.engine()),
            "wgpu:0 (wgpu)"
        );
        let missing = Context::builder().place(Place::wgpu(999)).build();
        let list = format!("cannot open wgpu:999: there is no adapter 999: wgpu:0 is {adapter}");
        assert_refused(missing.map(drop), ErrorKind::Unavailable, &list);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_driver_the_error_says_what_to_install() {
    let variables = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, "no such file"));
    output_of(&variables, || {
        let opened = Context::builder().place(Place::wgpu(0)).build();
        assert_refused(
            opened.map(drop),
            ErrorKind::Unavailable,
            "install the GPU's driver",
        );
    });
}

#[test]
fn any_place_shows_wgsl_with_its_source_lines() {
    let ctx = Context::builder()
        .place(Place::cpu_interp())
        .build()
        .unwrap();
    ctx.parallel_for(1, add(1, &ctx.data(vec![0]))).unwrap();
    let text = ctx.kernels()[0].source("wgsl".parse::<Language>().unwrap());
    let line = crate::errors::marked_line(include_str!("rig.rs"), "add");
    assert!(
        text.starts_with("// add\n") && text.contains(&format!("rig.rs:{line}\n")),
        "{text}"
    );
}

//! A kernel's shaders as text, with no adapter: one for it, and one for each that it launches.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use warploom_hal::{Error, Result};
use warploom_ir::Kernel;

use crate::Abilities;
use crate::program::{parse, shared_sizes};
use crate::wgsl::{Shader, translate};

/// With 1,024 elements in each array whose length a launch gives.
fn shaders(kernel: &Kernel, abilities: &Abilities) -> impl Iterator<Item = Result<Shader>> {
    (kernel.members()).map(|member| translate(member, &shared_sizes(member, |_| 1024), abilities))
}

/// The WGSL for a typical adapter.
pub fn source(kernel: &Kernel) -> String {
    let show = |shader: Result<Shader>| {
        shader.map_or_else(|why| format!("// {why}\n"), |shader| shader.text)
    };
    Vec::from_iter(shaders(kernel, &Abilities::typical()).map(show)).join("\n")
}

/// What naga makes of that for Metal, where wgpu has neither `f64` nor 64-bit atomics.
pub fn to_msl(kernel: &Kernel) -> Result<String> {
    let metal = Abilities {
        has_f64: false,
        has_wide_atomics: false,
        subgroup_lanes: 4,
        bindings: 31,
        ..Abilities::typical()
    };
    let options = msl::Options {
        lang_version: (2, 4),
        ..Default::default()
    };
    write_each(
        kernel,
        &metal,
        msl::supported_capabilities(),
        |module, info| {
            let written = msl::write_string(module, info, &options, &Default::default());
            let (text, translation) = written.map_err(refused)?;
            translation.entry_point_names[0].as_ref().map_err(refused)?;
            Ok(text)
        },
    )
}

/// The same for DirectX 12, where it has no `f64`.
pub fn to_hlsl(kernel: &Kernel) -> Result<String> {
    let directx = Abilities {
        has_f64: false,
        ..Abilities::typical()
    };
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        ..Default::default()
    };
    write_each(
        kernel,
        &directx,
        hlsl::supported_capabilities(),
        |module, info| {
            let (mut text, entries) = (String::new(), Default::default());
            let reflection =
                hlsl::Writer::new(&mut text, &options, &entries).write(module, info, None);
            reflection.map_err(refused)?.entry_point_names[0]
                .as_ref()
                .map_err(refused)?;
            Ok(text)
        },
    )
}

fn write_each(
    kernel: &Kernel,
    abilities: &Abilities,
    language: Capabilities,
    write: impl Fn(&naga::Module, &ModuleInfo) -> Result<String>,
) -> Result<String> {
    let write = |shader: Result<Shader>| {
        let module = parse(&shader?.text)?;
        let info = Validator::new(ValidationFlags::all(), language).validate(&module);
        write(&module, &info.map_err(refused)?)
    };
    shaders(kernel, abilities).map(write).collect()
}

fn refused(error: impl std::fmt::Debug) -> Error {
    Error::Compile(format!("{error:?}"))
}

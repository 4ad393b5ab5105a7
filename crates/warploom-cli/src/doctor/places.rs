//! Opens a place, describes it, and tries it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use warploom::__private::build_wrapped;
use warploom::{Context, Engine, Place};
use warploom_hal::{DeviceInfo, Memory};

use super::finding::{Finding, Verdict};
use super::trial;
use crate::output::{counted, size};

pub fn examine(name: &str) -> Result<Finding> {
    let place: Place = name.parse()?;
    let seen = Arc::new(OnceLock::new());
    let kept = Arc::clone(&seen);
    let ctx = build_wrapped(Context::builder().place(place), move |_, device| {
        kept.get_or_init(|| device.info().clone());
        device
    })?;
    let info = seen.get().expect("a context opens its own place");

    let mut lines = identity(&ctx)?;
    lines.extend(limits(info).into_iter().chain(lacks(info)));
    let (verdict, outcome) = match trial::run(&ctx) {
        Ok(()) => (
            Verdict::Ok,
            "ran two kernels, with the right results".to_owned(),
        ),
        Err(error) => (Verdict::Failed, super::reason(&error)),
    };
    lines.push(outcome);
    Ok(Finding {
        verdict,
        lines,
        places: Vec::new(),
    })
}

/// The place that a program gets if it names none.
pub fn examine_default() -> Result<Finding> {
    let ctx = Context::new()?;
    let opens = format!("`Context::new()` opens {}", ctx.place());
    let finding = Finding::new(Verdict::Ok, opens);
    Ok(match ctx.engine() {
        Engine::Wgpu => finding.and("that needs the `wgpu` feature"),
        _ => finding,
    })
}

fn identity(ctx: &Context) -> Result<Vec<String>> {
    let place = ctx.place();
    let processors = place.processors()?;
    let on_workers = |engine| vec![format!("{engine}, on {}", counted(processors, "worker"))];
    let ordinal = |named: fn(usize) -> Place, count| {
        let ordinal = (0..count).find(|&ordinal| named(ordinal) == *place);
        ordinal.ok_or_else(|| anyhow::anyhow!("{place} is not a whole device"))
    };
    Ok(match ctx.engine() {
        Engine::Jit => on_workers("the JIT"),
        Engine::Interpreter if *place == Place::cpu() => {
            on_workers("the interpreter, which is much slower, for want of libLLVM")
        }
        Engine::Interpreter => on_workers("the interpreter"),
        Engine::Checker => on_workers("the checker"),
        Engine::Cuda => {
            let model =
                warploom_cuda::survey::model(ordinal(Place::cuda, warploom_cuda::gpu_count()?)?)?;
            vec![format!("{model}, {}", counted(processors, "SM"))]
        }
        Engine::Wgpu => adapter(ordinal(Place::wgpu, warploom_wgpu::adapter_count())?)?,
        other => vec![other.to_string()],
    })
}

fn adapter(ordinal: usize) -> Result<Vec<String>> {
    let info = warploom_wgpu::adapter(ordinal)?.get_info();
    let abilities = warploom_wgpu::abilities(ordinal)?;
    let kind = match ordinal < warploom_wgpu::hardware_count() {
        true => "hardware",
        false => "software",
    };
    Ok(vec![
        format!("{}, {kind} on {:?}", info.name, info.backend),
        format!("driver: {} {}", info.driver, info.driver_info),
        format!(
            "up to {} a datum, and {} of it a task",
            size(abilities.buffer_bytes as u64),
            size(abilities.binding_bytes as u64)
        ),
    ])
}

fn limits(info: &DeviceInfo) -> Vec<String> {
    let limits = info.limits;
    let mut lines = vec![format!(
        "up to {} blocks of {} threads, with {} of shared memory",
        limits.blocks,
        limits.block_size,
        size(limits.shared_bytes as u64)
    )];
    // Anything larger stands for an amount that is not known.
    if let Memory::Own { bytes } = info.memory
        && bytes < isize::MAX as usize
    {
        lines.push(format!("{} free for data", size(bytes as u64)));
    }
    lines
}

fn lacks(info: &DeviceInfo) -> Option<String> {
    let capabilities = Vec::from_iter(info.lacks.iter().map(|(lack, _)| lack.to_string()));
    (!capabilities.is_empty()).then(|| format!("lacks {}", capabilities.join("; ")))
}

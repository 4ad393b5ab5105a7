//! Whatever goes wrong in wgpu is an error, and never the contents from before.

use std::time::Duration;

use warploom::ErrorKind;
use warploom::prelude::*;
use warploom_hal::{Device, Error, KernelId, Launch, Order, Venue, View};
use warploom_ir::{self as ir, Access, Address, Builder, Memory, Op, Operand, Type};

use crate::errors::assert_refused;
use crate::rig::{Rig, add};

const LOST: &str = "the device is lost, and with it all data held only there";

#[actor]
fn echo(_: Actor<u32>, _state: &mut u32, message: u32) -> u32 {
    message
}

#[test]
fn a_lost_device_takes_only_what_it_alone_held() {
    let Some(Rig {
        ctx,
        device,
        adapter,
    }) = &Rig::new()
    else {
        return;
    };
    let (held, copied, patience) = (
        ctx.data(vec![1]),
        ctx.data(vec![1]),
        Duration::from_secs(60),
    );
    let actors = ctx.spawn(con(1), echo(&ctx.data(vec![0]))).unwrap();
    for data in [&held, &copied] {
        ctx.parallel_for(1, add(1, data)).unwrap();
    }
    assert_eq!(
        (copied.to_vec(), actors[0].ask(7, patience)),
        (Ok(vec![2]), Ok(7))
    );

    device.destroy();
    let lost = format!("{LOST}: {adapter}");
    assert_refused(held.to_vec(), ErrorKind::Device, &lost);
    assert_refused(actors[0].ask(8, patience), ErrorKind::Device, &lost);
    let later = ctx.data(vec![1]);
    ctx.parallel_for(1, add(1, &later)).unwrap();
    assert_refused(later.to_vec(), ErrorKind::Device, &lost);

    ctx.on(&Place::cpu_interp())
        .parallel_for(1, add(1, &copied))
        .unwrap();
    assert_eq!(copied.to_vec(), Ok(vec![3]));
    Rig::new().unwrap().assert_carries_on();
}

/// Stores a `value` as a `u32`.
fn store(value: Operand) -> ir::Kernel {
    let mut builder = Builder::new("store", 1);
    let memory = Memory::Buffer(builder.kernel.buffers.push(ir::Buffer {
        name: "x".to_owned(),
        element: Type::U32.into(),
        access: Access::ReadWrite,
    }));
    let (ty, index) = (Type::U32, Operand::constant(0_u64));
    builder.push(Op::Store(Address { memory, ty, index }, value, None));
    builder.kernel
}

#[test]
fn a_shader_that_wgpu_refuses_fails_alone() {
    let Some(rig) = Rig::new() else {
        return;
    };
    let compiled = rig
        .device
        .compile(&store(Operand::constant(true)), KernelId(0));
    assert!(matches!(compiled, Err(Error::Compile(_))), "{compiled:?}");
    rig.assert_carries_on();
}

#[test]
fn a_command_that_wgpu_refuses_loses_the_device() {
    let Some(Rig { ctx, device, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(vec![1]);
    ctx.parallel_for(1, add(1, &x)).unwrap();
    ctx.finish().unwrap();
    let beyond = View {
        buffer: device.allocate(8).unwrap(),
        offset: 4096,
        bytes: 4,
    };
    let launch = Launch {
        program: device
            .compile(&store(Operand::constant(1_u32)), KernelId(0))
            .unwrap(),
        blocks: 1,
        params: Vec::new(),
        views: vec![beyond],
        venue: Venue::default(),
    };
    // SAFETY: wgpu checks each binding against its buffer, so nothing runs.
    let event = unsafe { device.launch(launch, Order::default()) }.unwrap();
    event.wait();
    let error = event.report().unwrap_err().to_string();
    assert!(
        error.starts_with(LOST) && error.contains("Validation Error"),
        "{error}"
    );
    assert_refused(x.to_vec(), ErrorKind::Device, LOST);
}

//! A kernel that was written for CUDA.

use std::sync::Arc;

use warploom_hal::{Code, Error, ForeignShape, Launch, Parameter, Result};

use super::image::{check_binary, check_text};
use crate::device::CudaDevice;
use crate::driver::{Allocation, Call, Function, WORD};

/// The first version of CUDA that can list a kernel's parameters.
const PARAMETERS_SINCE: (u32, u32) = (12, 4);

#[derive(Debug)]
pub(crate) struct ForeignKernel {
    pub name: String,
    pub function: Arc<Function>,
    parameters: Vec<Parameter>,
    pub max_block_size: usize,
    pub max_dynamic_shared_bytes: usize,
}

impl ForeignKernel {
    /// # Safety
    ///
    /// A cubin is well formed.
    pub unsafe fn load(
        device: &CudaDevice,
        code: Code<'_>,
        name: &str,
        parameters: &[Parameter],
    ) -> Result<Self> {
        let compiled;
        let image = match code {
            Code::Cuda(source) => {
                check_text(source)?;
                compiled = device.nvrtc.compile_foreign(source, device.gpu.sm)?;
                &compiled
            }
            Code::Ptx(text) => check_text(text).map(|()| text.as_bytes())?,
            Code::Cubin(image) => check_binary(image).map(|()| image)?,
            _ => {
                return Err(Error::Invalid(
                    "CUDA cannot load this kind of code".to_owned(),
                ));
            }
        };
        // SAFETY: the image is text, or NVRTC's, or one that the caller vouches for.
        let module = unsafe { device.modules.load(image) }?;
        let words = parameters
            .iter()
            .map(|&parameter| size(parameter).div_ceil(WORD));
        let (function, current) = (module.function(name, words)?, device.context.enter()?);
        if device.driver.version >= PARAMETERS_SINCE {
            check_parameters(name, parameters, &function.parameter_sizes(current)?)?;
        }
        let shared_bytes =
            (device.gpu.max_shared_bytes).saturating_sub(function.static_shared_bytes(current)?);
        function.allow_dynamic_shared(current, shared_bytes)?;
        Ok(Self {
            name: name.to_owned(),
            parameters: parameters.to_vec(),
            max_block_size: function.max_block_size(current)?,
            max_dynamic_shared_bytes: shared_bytes,
            function,
        })
    }

    pub fn call(&self, launch: &Launch) -> Call {
        const COMPLETE: &str = "a launch gives each value and view";
        let (shape, mut values) = ForeignShape::from_params(&launch.params);
        let (mut words, mut views) = (Vec::new(), launch.views.iter());
        for parameter in &self.parameters {
            match parameter {
                Parameter::Value(bytes) => {
                    words.extend(values.split_off(..bytes.div_ceil(WORD)).expect(COMPLETE));
                }
                Parameter::Pointer => {
                    words.push(Allocation::address_of(views.next().expect(COMPLETE)))
                }
            }
        }
        Call {
            function: Arc::clone(&self.function),
            shape,
            concurrency: launch.venue.concurrency,
            words,
        }
    }

    pub fn check_shape(&self, device: &CudaDevice, shape: ForeignShape) -> Result<()> {
        let (gpu, place) = (&device.gpu, format!("cuda:{}", device.gpu.ordinal));
        let refuse = |problem| {
            Err(Error::Invalid(format!(
                "launch of `{}` {problem}",
                self.name
            )))
        };
        let extents = [
            ("blocks", shape.grid, gpu.max_grid),
            ("threads a block", shape.block, gpu.max_block),
        ];
        for (what, extents, limits) in extents {
            for ((axis, extent), limit) in "xyz".chars().zip(extents).zip(limits) {
                if !(1..=limit).contains(&extent) {
                    return refuse(format!(
                        "has {extent} {what} along {axis}, but {place} takes 1 to {limit}"
                    ));
                }
            }
        }
        let threads: u32 = shape.block.iter().product();
        if threads as usize > self.max_block_size {
            let limit = self.max_block_size;
            return refuse(format!(
                "has {threads} threads a block, but on {place} the kernel takes at most {limit}"
            ));
        }
        if shape.shared_bytes as usize > self.max_dynamic_shared_bytes {
            let (bytes, limit) = (shape.shared_bytes, self.max_dynamic_shared_bytes);
            return refuse(format!(
                "needs {bytes} bytes of dynamic shared memory, but {place} has {limit} for it"
            ));
        }
        Ok(())
    }
}

fn size(parameter: Parameter) -> usize {
    match parameter {
        Parameter::Value(bytes) => bytes,
        Parameter::Pointer => WORD,
    }
}

fn check_parameters(name: &str, given: &[Parameter], sizes: &[usize]) -> Result<()> {
    if given.len() != sizes.len() {
        let (wanted, given) = (counted(sizes.len(), "parameter"), given.len());
        return Err(Error::Invalid(format!(
            "kernel `{name}` has {wanted}, but is declared with {given}"
        )));
    }
    for (position, (&parameter, &wanted)) in (1..).zip(given.iter().zip(sizes)) {
        if size(parameter) != wanted {
            let wanted = counted(wanted, "byte");
            let declared = match parameter {
                Parameter::Value(bytes) => counted(bytes, "byte"),
                Parameter::Pointer => "a pointer".to_owned(),
            };
            return Err(Error::Invalid(format!(
                "parameter {position} of kernel `{name}` takes {wanted}, but is declared \
                 as {declared}"
            )));
        }
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

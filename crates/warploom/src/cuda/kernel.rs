//! Kernels from CUDA C++, PTX or a cubin.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use warploom_hal::{Code, ForeignShape, Parameter};

use super::foreign;
use crate::data::element_size;
use crate::flow::{Call, Label, Program, Site, Task, Use, Work};
use crate::hierarchy::Extent;
use crate::lang::encode_into;
use crate::plan::{Planner, Request, Resolvable, Subject};
use crate::{
    Contents, Context, Dependencies, Element, Error, ErrorKind, Hierarchy, InOut, Input, Output,
    Result, ThreadCall,
};

/// What a foreign kernel can take: an [`Element`] by value, or as a pointer an [`Input`], an
/// [`InOut`] or an [`Output`].
///
/// It is sealed: only Warploom implements it.
pub trait Argument {
    #[doc(hidden)]
    fn __parameter() -> Parameter;

    /// Other crates cannot name `Use`, which seals the trait.
    #[doc(hidden)]
    fn __bind(self, values: &mut Vec<u64>, uses: &mut Vec<Use>);
}

impl<T: Element> Argument for T {
    fn __parameter() -> Parameter {
        Parameter::Value(element_size::<T>())
    }

    fn __bind(self, values: &mut Vec<u64>, _: &mut Vec<Use>) {
        let (start, bytes) = (values.len(), element_size::<T>());
        values.resize(start + bytes.div_ceil(size_of::<u64>()), 0);
        let record = &mut bytemuck::cast_slice_mut(&mut values[start..])[..bytes];
        encode_into(&[self], [record].into_iter());
    }
}

macro_rules! pointers {
    ($($access:ident)*) => {$(
        impl<C: Contents + ?Sized> Argument for $access<C> {
            fn __parameter() -> Parameter {
                Parameter::Pointer
            }

            fn __bind(self, _: &mut Vec<u64>, uses: &mut Vec<Use>) {
                self.__uses(uses);
            }
        }
    )*};
}

pointers!(Input InOut Output);

/// A tuple with an [`Argument`] for each parameter of a foreign kernel, up to 16.
///
/// It is sealed: only Warploom implements it.
pub trait Arguments {
    #[doc(hidden)]
    fn __parameters() -> Vec<Parameter>;

    #[doc(hidden)]
    fn __bind_all(self, values: &mut Vec<u64>, uses: &mut Vec<Use>);
}

macro_rules! tuples {
    (@one $($part:ident)*) => {
        #[allow(non_snake_case, unused_variables)]
        impl<$($part: Argument),*> Arguments for ($($part,)*) {
            fn __parameters() -> Vec<Parameter> {
                vec![$($part::__parameter()),*]
            }

            fn __bind_all(self, values: &mut Vec<u64>, uses: &mut Vec<Use>) {
                let ($($part,)*) = self;
                $($part.__bind(values, uses);)*
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);

/// A foreign kernel on one device, whose parameters are the tuple `A`. It comes from
/// [`Context::load`].
pub struct ForeignKernel<A> {
    program: Arc<Program>,
    site: Arc<Site>,
    arguments: PhantomData<fn(A)>,
}

/// A foreign kernel with its arguments bound.
#[derive(Clone)]
#[must_use = "a kernel call runs nothing until it is given to `launch_foreign`"]
pub struct ForeignCall {
    program: Arc<Program>,
    site: Arc<Site>,
    values: Vec<u64>,
    uses: Vec<Use>,
    shared_bytes: usize,
}

impl<A: Arguments> ForeignKernel<A> {
    /// Binds arguments, and runs nothing.
    pub fn call(&self, arguments: A) -> ForeignCall {
        let (mut values, mut uses) = (Vec::new(), Vec::new());
        arguments.__bind_all(&mut values, &mut uses);
        ForeignCall {
            program: Arc::clone(&self.program),
            site: Arc::clone(&self.site),
            values,
            uses,
            shared_bytes: 0,
        }
    }
}

impl ForeignCall {
    /// Gives each block this much dynamic shared memory.
    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }
}

impl ThreadCall for ForeignCall {
    fn __subject(&self) -> Subject<'_> {
        Subject(self)
    }
}

impl Resolvable for ForeignCall {
    fn name(&self) -> String {
        self.program.name.to_string()
    }

    fn is_compiled_once(&self) -> bool {
        true
    }

    fn tasks(&self, planner: Planner<'_>, hierarchy: Hierarchy) -> Result<Vec<Task>> {
        let name = || self.name();
        let site = planner.single("launch a foreign kernel")?;
        let request = Request::new(&name, hierarchy, site)?;
        let (program, shared_bytes) = self.program(planner, &request, request.usual_block())?;
        let declared = self
            .uses
            .iter()
            .map(|used| (used.parameter, &used.part, used.access));
        planner.flow.check_uses(|| &program.name, declared)?;
        let plan = planner.resolve(self, &request)?;
        let (shape, blocks) = (
            ForeignShape {
                grid: plan.width(1).narrow(),
                block: plan.width(0).narrow(),
                shared_bytes: u32::try_from(shared_bytes).unwrap_or(u32::MAX),
            },
            plan.width(1).count(),
        );
        if blocks == 0 {
            return Ok(Vec::new());
        }
        let checked = foreign(site, "launch")?.check_shape(&program.compiled()?, shape);
        checked.map_err(|error| request.refuse(ErrorKind::Limit, error))?;
        let concurrency = request.concurrency();
        Ok(vec![Task {
            label: Label::untimed(Arc::clone(&program.name)),
            site: Arc::clone(site),
            work: Work::Launch(Call {
                program,
                blocks,
                params: [&shape.to_params()[..], &self.values].concat(),
                concurrency,
                seat: None,
            }),
            uses: self.uses.clone(),
        }])
    }

    fn program(
        &self,
        planner: Planner<'_>,
        request: &Request<'_>,
        _: Extent,
    ) -> Result<(Arc<Program>, usize)> {
        let refuse = |problem: &str| Err(request.refuse(ErrorKind::InvalidInput, problem));
        if !Arc::ptr_eq(&planner.site.device, &self.site.device) {
            return refuse(&format!(
                "it was not loaded by this context for {}",
                planner.site.name
            ));
        }
        if request.levels().scratch.contains(&true) {
            return refuse(
                "a foreign kernel has no scratch memory; use `shared_bytes`, or pass data",
            );
        }
        Ok((Arc::clone(&self.program), self.shared_bytes))
    }
}

impl Context {
    /// Compiles or loads the kernel named `entry` for this handle's device, and waits until it has.
    ///
    /// ```no_run
    /// # use warploom::prelude::*;
    /// use warploom::cuda::Code;
    /// use warploom::InOut;
    ///
    /// const SOURCE: &str = r#"extern "C" __global__ void scale(float by, float* x) {
    ///     x[threadIdx.x] *= by;
    /// }"#;
    ///
    /// let ctx = Context::builder().place(Place::cuda(0)).build()?;
    /// let x = ctx.data(vec![1.0; 64]);
    /// // SAFETY: the kernel has these parameters, and 64 threads stay within `x`.
    /// unsafe {
    ///     let scale = ctx.load::<(f32, InOut<[f32]>)>(Code::Cuda(SOURCE), "scale")?;
    ///     ctx.launch_foreign(con(64), scale.call((3.0, x.in_out())))?;
    /// }
    /// assert_eq!(x.to_vec()?, [3.0; 64]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// A cubin is well formed, and `A` matches the kernel's parameters. Their number and sizes are
    /// checked where the driver can tell them, from CUDA 12.4 on.
    pub unsafe fn load<A: Arguments>(
        &self,
        code: Code<'_>,
        entry: &str,
    ) -> Result<ForeignKernel<A>> {
        let (site, parameters) = (
            self.planner()?.single("load a foreign kernel")?,
            A::__parameters(),
        );
        let foreign = foreign(site, &format!("load `{entry}`"))?;
        // SAFETY: the caller vouches for a cubin.
        let loaded = unsafe { foreign.load(code, entry, &parameters) }.map_err(|error| {
            Error::from_device(
                format_args!("cannot load `{entry}` on {}", site.place),
                &error,
            )
        })?;
        let views = parameters
            .iter()
            .filter(|&&p| p == Parameter::Pointer)
            .count();
        Ok(ForeignKernel {
            program: Program::loaded(entry, views, loaded),
            site: Arc::clone(site),
            arguments: PhantomData,
        })
    }

    /// Submits a foreign kernel, cooperatively if its blocks are a `con` level. Graphs and recordings hold it like any other launch.
    ///
    /// # Safety
    ///
    /// In this shape the kernel stays within its data, and uses it as declared, whatever values that
    /// holds: see the [module](crate::cuda).
    pub unsafe fn launch_foreign(&self, hierarchy: Hierarchy, call: ForeignCall) -> Result<()> {
        self.submit(call.tasks(self.planner()?, hierarchy)?)
    }
}

impl<A> Clone for ForeignKernel<A> {
    fn clone(&self) -> Self {
        Self {
            program: Arc::clone(&self.program),
            site: Arc::clone(&self.site),
            arguments: PhantomData,
        }
    }
}

impl<A> fmt::Debug for ForeignKernel<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignKernel({})", self.program.name)
    }
}

impl fmt::Debug for ForeignCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignCall({})", self.program.name)
    }
}

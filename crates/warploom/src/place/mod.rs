//! Places: where tasks run.

mod device;
mod names;
mod partition;

use std::ffi::c_void;
use std::ops::Index;
use std::slice;
use std::sync::Arc;

use warploom_hal::{Cut, Share};

use crate::{Error, ErrorKind, Result};
pub(crate) use device::DeviceName;
pub use partition::Scope;

/// The most places in a grid.
const MOST_PLACES: usize = 4096;

/// Where tasks run: a device, a share of one, or an ordered grid of those. It is only a name, which
/// prints and parses, and it opens nothing.
///
/// | Name | Place |
/// |---|---|
/// | `cpu` | Every core, running vectorised machine code. With no libLLVM it warns and interprets. |
/// | `cpu-interp` | Every core, running the interpreter. |
/// | `check` | The [checker](Self::check). `check:N` is another, which counts as another device. |
/// | `cuda:N` | The NVIDIA GPU numbered `N`, from 0. `cuda` means `cuda:0`. |
/// | `wgpu:N` | The [adapter](Self::wgpu) of Vulkan, Metal or DirectX 12 numbered `N`. `wgpu` means `wgpu:0`. |
/// | `sim:N` | The simulated device numbered `N`: like `cpu`, but with a memory of its own. |
/// | `P/green8:N`, `P/split2:N`, `P/stream:N` | A [part](Self::partition) of the place `P` |
/// | `[P, Q]` | A grid. `sim:0..N` is one of simulated devices, and `all` of [all devices](Self::all_devices). |
///
/// A grid is a list of single places, and a single place is a list of itself.
///
/// ```
/// # use warploom::Place;
/// let grid: Place = "[cuda:1, cuda:0/green8:2]".parse()?;
/// assert_eq!((grid.len(), &grid[0]), (2, &Place::cuda(1)));
/// assert_eq!(Place::cpu().repeat(2).to_string(), "[cpu, cpu]");
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place(Kind);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Single(Single),
    /// Of single places, and not of just one.
    Grid(Arc<[Place]>),
    /// A grid of more than [`MOST_PLACES`], which is an error to use.
    Oversized,
}

/// A device, and the steps to a share of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Single {
    pub device: DeviceName,
    pub path: Arc<[Share]>,
}

impl Single {
    /// Whether launches on the two can be sure not to compete for multiprocessors or workers.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let mut steps = self.path.iter().zip(&*other.path);
        let are_siblings = |steps| match steps {
            (&Share::Part(ours, _), &Share::Part(theirs, _)) => {
                ours == theirs && ours != Cut::Streams
            }
            _ => false,
        };
        self.device != other.device || steps.find(|(a, b)| a != b).is_some_and(are_siblings)
    }
}

impl From<DeviceName> for Place {
    fn from(device: DeviceName) -> Self {
        Self::share(device, [])
    }
}

impl Place {
    /// `cpu`: every core, running vectorised machine code.
    #[must_use]
    pub fn cpu() -> Self {
        DeviceName::Cpu.into()
    }

    /// `cpu-interp`: every core, running the interpreter.
    #[must_use]
    pub fn cpu_interp() -> Self {
        DeviceName::CpuInterp.into()
    }

    /// `check`: the interpreter, which here fails a task that has a data race, a barrier or a shuffle that
    /// some threads miss, a wait that need not end, a read of what nothing wrote, or a bad unchecked index.
    /// The error is of the kind [`ErrorKind::Check`].
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn count(_: usize, total: &mut u32) {
    ///     *total += 1;
    /// }
    ///
    /// let ctx = Context::builder().place(Place::check()).build()?;
    /// let total = ctx.scalar(0);
    /// ctx.parallel_for(2, count(&total))?;
    /// assert!(total.get().unwrap_err().to_string().contains("data race on `*total`"));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn check() -> Self {
        DeviceName::Check(0).into()
    }

    /// `cuda:N`: the NVIDIA GPU with this number, from 0.
    #[must_use]
    pub fn cuda(ordinal: usize) -> Self {
        DeviceName::Cuda(ordinal).into()
    }

    /// `wgpu:N`: an adapter of Vulkan, Metal or DirectX 12. Discrete GPUs have the first numbers, and
    /// software adapters the last. Opening one needs this crate's `wgpu` feature.
    #[must_use]
    pub fn wgpu(ordinal: usize) -> Self {
        DeviceName::Wgpu(ordinal).into()
    }

    /// A stream of your own on `cuda:N`. Its tasks follow what you have queued there, and what you queue
    /// later follows those that have been handed to the device. It prints with its address, and does
    /// not parse.
    ///
    /// # Safety
    ///
    /// It is a `CUstream` of that GPU's primary context, or of a green context on it, and it outlives
    /// each context that is given the place.
    #[must_use]
    pub unsafe fn cuda_stream(ordinal: usize, stream: *mut c_void) -> Self {
        Self::share(
            DeviceName::Cuda(ordinal),
            [Share::Stream(stream.expose_provenance())],
        )
    }

    /// `all`: a grid of every CUDA GPU. If there is none it is the first [wgpu adapter](Self::wgpu), if
    /// that is hardware, and else the CPU.
    #[must_use]
    pub fn all_devices() -> Self {
        match warploom_cuda::gpu_count() {
            Ok(count @ 1..) => Self::grid((0..count).map(Self::cuda)),
            _ if crate::wgpu::hardware_count() > 0 => Self::wgpu(0),
            _ => Self::cpu(),
        }
    }

    /// `sim:0..N`: a grid of devices on the CPU, each with a memory of its own to which data is really
    /// copied. A program for several GPUs runs on them anywhere, and copies the same bytes.
    #[must_use]
    pub fn simulated(devices: usize) -> Self {
        Self::grid((0..devices).map(|number| DeviceName::Simulated(number).into()))
    }

    /// These places in order, with the members of any grid among them in its stead. A grid of one place
    /// is that place. One of none, or of more than 4,096, is an error to use.
    #[must_use]
    pub fn grid(places: impl IntoIterator<Item = Self>) -> Self {
        let mut members = Vec::new();
        for place in places {
            members.extend_from_slice(place.members());
            if members.len() > MOST_PLACES || place.0 == Kind::Oversized {
                return Self(Kind::Oversized);
            }
        }
        match <[Self; 1]>::try_from(members) {
            Ok([only]) => only,
            Err(members) => Self(Kind::Grid(members.into())),
        }
    }

    /// A grid that has this place so many times.
    #[must_use]
    pub fn repeat(&self, times: usize) -> Self {
        Self::grid(std::iter::repeat_n(
            self.clone(),
            times.min(MOST_PLACES + 1),
        ))
    }

    /// The number of single places in it.
    #[must_use]
    pub fn len(&self) -> usize {
        self.members().len()
    }

    /// Whether it is a grid of no places.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.members().is_empty()
    }

    /// The single place with this number, if there is one.
    #[must_use]
    pub fn get(&self, number: usize) -> Option<&Self> {
        self.members().get(number)
    }

    /// Its single places, in order.
    pub fn iter(&self) -> slice::Iter<'_, Self> {
        self.members().iter()
    }

    fn share(device: DeviceName, path: impl IntoIterator<Item = Share>) -> Self {
        let path = path.into_iter().collect();
        Self(Kind::Single(Single { device, path }))
    }

    fn members(&self) -> &[Self] {
        match &self.0 {
            Kind::Single(_) => slice::from_ref(self),
            Kind::Grid(members) => members,
            Kind::Oversized => &[],
        }
    }

    pub(crate) fn as_single(&self) -> Option<&Single> {
        match &self.0 {
            Kind::Single(single) => Some(single),
            Kind::Grid(_) | Kind::Oversized => None,
        }
    }

    /// Its single places, of which there is at least one.
    pub(crate) fn singles(&self) -> Result<impl Iterator<Item = &Single>> {
        if self.is_empty() {
            let message = format!("cannot use {self}: a grid needs from 1 to {MOST_PLACES} places");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(self.iter().filter_map(Self::as_single))
    }
}

impl Index<usize> for Place {
    type Output = Self;

    /// # Panics
    ///
    /// As a slice does, if there is no such place.
    fn index(&self, number: usize) -> &Self {
        &self.members()[number]
    }
}

impl<'p> IntoIterator for &'p Place {
    type Item = &'p Place;
    type IntoIter = slice::Iter<'p, Place>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl FromIterator<Self> for Place {
    fn from_iter<I: IntoIterator<Item = Self>>(places: I) -> Self {
        Self::grid(places)
    }
}

//! One range of addresses whose pages live on several GPUs.
//!
//! Work on any of them keeps the buffer alive, so a range is idle when it is dropped. Unmapping may
//! wait for running kernels, which a drop must not do. So the range is kept for an allocation just
//! like it, and unmapped when an unlike one is made, memory runs out or a device is dropped.

use std::mem;
use std::ops::Range;

use cudarc::driver::sys::{self, CUdeviceptr};
use parking_lot::Mutex;
use warploom_hal::{Error, Result};

use super::{Allocation, Current, Driver, Gpu, Outcome, call, stall_or_leak};

/// They take memory on several GPUs, so any device may need to release them.
static IDLE: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

/// GPUs that can all reach each other's memory. Some may be repeated.
#[derive(Debug)]
pub(crate) struct Peers(Vec<Gpu>);

impl Peers {
    pub fn find(driver: Driver, ordinals: &[usize]) -> Result<Self> {
        let gpus = ordinals.iter().map(|&ordinal| Gpu::find(driver, ordinal));
        let gpus = gpus.collect::<Result<Vec<_>>>()?;
        let pairs = gpus.iter().flat_map(|a| gpus.iter().map(move |b| (a, b)));
        for (gpu, peer) in pairs.filter(|(gpu, peer)| gpu.ordinal != peer.ordinal) {
            let (ours, theirs, mut can_access) = (gpu.ordinal, peer.ordinal, 0);
            if !gpu.has_virtual_memory {
                return Err(Error::Unavailable(format!(
                    "cuda:{ours} has no virtual memory management, which data shared with \
                     cuda:{theirs} needs"
                )));
            }
            // SAFETY: the devices are the driver's, and this needs no context.
            unsafe {
                call!(cuDeviceCanAccessPeer(
                    &mut can_access,
                    gpu.device,
                    peer.device
                ))
            }?;
            if can_access == 0 {
                return Err(Error::Unavailable(format!(
                    "cuda:{ours} has no peer access to the memory of cuda:{theirs}; see \
                     `nvidia-smi topo -p2p r`"
                )));
            }
        }
        Ok(Self(gpus))
    }

    pub fn are_one_gpu(&self) -> bool {
        self.0.iter().all(|gpu| gpu.ordinal == self.0[0].ordinal)
    }

    /// `bytes` is at least 1, and far from overflow.
    pub(super) fn allocate(&self, current: Current, bytes: usize) -> Outcome<Allocation> {
        let owners: Vec<_> = self.0.iter().map(|gpu| gpu.ordinal).collect();
        let larger = |page: usize, &owner| page_bytes(owner).map(|own| page.max(own));
        let page = owners.iter().try_fold(1, larger)?;
        let bytes = bytes.next_multiple_of(page);
        let alike = {
            let mut idle = IDLE.lock();
            let is_alike = |old: &Mapping| old.bytes == bytes && old.owners == owners;
            (idle.iter().position(is_alike)).map(|index| idle.swap_remove(index))
        };
        let mapping = match alike {
            Some(mapping) => mapping,
            None => {
                release_idle(current);
                Mapping::new(current, owners, bytes, page)?
            }
        };
        Ok(Allocation::new(mapping.start, Lease(Some(mapping))))
    }
}

pub(super) fn release_idle(_: Current) {
    let idle = mem::take(&mut *IDLE.lock());
    drop(idle);
}

struct Lease(Option<Mapping>);

impl Drop for Lease {
    fn drop(&mut self) {
        IDLE.lock().extend(self.0.take());
    }
}

/// Reserved addresses, and the runs of them that have memory. It is dropped with a context current.
struct Mapping {
    start: CUdeviceptr,
    bytes: usize,
    owners: Vec<i32>,
    mapped: Vec<(CUdeviceptr, usize)>,
}

impl Mapping {
    fn new(_: Current, owners: Vec<i32>, bytes: usize, page: usize) -> Outcome<Self> {
        let mut start = 0;
        // SAFETY: this only reserves addresses.
        unsafe { call!(cuMemAddressReserve(&mut start, bytes, page, 0, 0)) }?;
        let mut mapping = Self {
            start,
            bytes,
            owners: owners.clone(),
            mapped: Vec::new(),
        };
        for (pages, &owner) in runs(bytes / page, owners.len()).zip(&owners) {
            if !pages.is_empty() {
                mapping.map(
                    start + (pages.start * page) as u64,
                    pages.len() * page,
                    owner,
                )?;
            }
        }

        let mut users = owners;
        users.sort_unstable();
        users.dedup();
        let grant = |user| sys::CUmemAccessDesc {
            location: location(user),
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let grants: Vec<_> = users.into_iter().map(grant).collect();
        // SAFETY: the whole range is mapped, and the list has this length.
        unsafe { call!(cuMemSetAccess(start, bytes, grants.as_ptr(), grants.len())) }?;
        Ok(mapping)
    }

    fn map(&mut self, start: CUdeviceptr, bytes: usize, owner: i32) -> Outcome {
        let mut memory = 0;
        // SAFETY: the run is whole pages of our range. Once mapped, the memory outlives its handle.
        unsafe {
            call!(cuMemCreate(&mut memory, bytes, &properties(owner), 0))?;
            let mapped = call!(cuMemMap(start, bytes, 0, memory, 0));
            self.mapped.extend(mapped.map(|()| (start, bytes)));
            mapped.and(call!(cuMemRelease(memory)))
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is idle, and each run is unmapped as it was mapped.
        stall_or_leak(|| unsafe {
            for &(start, bytes) in &self.mapped {
                let _ = call!(cuMemUnmap(start, bytes));
            }
            let _ = call!(cuMemAddressFree(self.start, self.bytes));
        });
    }
}

/// The pages of each owner. Their numbers differ by at most one, and the first has the first page.
fn runs(pages: usize, owners: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |owner: usize| (pages * owner).div_ceil(owners);
    (0..owners).map(move |owner| start(owner)..start(owner + 1))
}

/// It is a power of two.
fn page_bytes(owner: i32) -> Outcome<usize> {
    let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
    let (mut bytes, properties) = (0, properties(owner));
    // SAFETY: the pointers outlive the call.
    unsafe {
        call!(cuMemGetAllocationGranularity(
            &mut bytes,
            &properties,
            least
        ))
    }?;
    Ok(bytes)
}

fn properties(owner: i32) -> sys::CUmemAllocationProp {
    // SAFETY: zero is a value of each field, and the driver wants it in those that we do not set.
    let mut properties: sys::CUmemAllocationProp = unsafe { mem::zeroed() };
    properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location(owner);
    properties
}

fn location(id: i32) -> sys::CUmemLocation {
    let type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    sys::CUmemLocation { type_, id }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_dealt_in_runs_as_equal_as_they_can_be() {
        let dealt = |pages, owners| runs(pages, owners).collect::<Vec<_>>();
        assert_eq!(dealt(8, 4), [0..2, 2..4, 4..6, 6..8]);
        assert_eq!(dealt(5, 4), [0..2, 2..3, 3..4, 4..5]);
        assert_eq!(dealt(1, 3), [0..1, 1..1, 1..1]);
    }
}

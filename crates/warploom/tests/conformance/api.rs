//! The traits that users may count on, and the examples that they may copy.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::str::FromStr;

use warploom::actor::*;
use warploom::algo::ByValue;
use warploom::cuda::*;
use warploom::*;

/// The fixture's own edition is 2021.
#[forbid(unsafe_code)]
#[deny(nonstandard_style, rust_2018_idioms, unused_qualifications)]
#[allow(dead_code, reason = "it only has to compile")]
mod hygiene {
    include!("../../../warploom-fixture/src/hygiene.rs");
}

/// Compiles only if each type has its row's bounds.
macro_rules! implement {
    ($([$($bounds:tt)+] $($ty:ty),+;)+) => {$(
        const _: () = {
            const fn has<T: $($bounds)+>() {}
            $(has::<$ty>();)+
        };
    )+};
}

trait Portable: Debug + Send + Sync + Unpin + 'static {}
impl<T: Debug + Send + Sync + Unpin + 'static> Portable for T {}

trait Value: Portable + Clone + Eq + UnwindSafe + RefUnwindSafe {}
impl<T: Portable + Clone + Eq + UnwindSafe + RefUnwindSafe> Value for T {}

implement! {
    [Debug] Stream<'static>, Out<[u8]>, Shared<[u8]>, Array<u8, 2>, Atomic<u32>;
    [Debug + Copy] Thread, Group, Block, Warp, Reduce<[u8], Sum>, Actor<u8>;
    [Portable] Recording, Clock;
    [Portable + Future] Pending<u8>, Reply<u8>;
    [Portable + Clone] Context, ContextBuilder, Data<u8>, Data<[u8]>, Data<Array<u8, 2>>, Input<[u8]>,
        InOut<[u8]>, Output<[u8]>, KernelCall<Thread>, BuiltKernel, ForeignKernel<(u8,)>, ForeignCall,
        ActorCall<u8, u8, [u8]>, ActorRef<u8>, Actors<u8, u8, [u8]>;
    [Value] Counters, TaskTime, Profile, LineProfile, LaunchHistory, LaunchRecord, Status;
    [Value + Hash] Place, Plan, LoopDriver;
    [Value + Hash + Copy] ErrorKind, Mode, Language, Scope, Engine, Capability, Hierarchy, Width, Auto,
        Partitioner, Occupancy, Cost, LaunchKind, MemoryScope, Code<'static>;
    [Value + Hash + Element] Dim3, Sum, Product, Min, Max, ByValue, Envelope, Letter<u8>, Refusal,
        SendError, Skew;
    [Value + Hash + Element + Ord + Display] ActorId, Timestamp;
    [Value + std::error::Error] Error, Refusal, SendError, Skew;
    [Default] ContextBuilder, Mode, Hierarchy, Auto, Partitioner, Counters, Dim3, Sum, Product, Min, Max,
        ByValue;
    [Display] Scope, Engine, Capability, Hierarchy, Plan, Profile;
    [Display + FromStr<Err = Error>] Place, Mode, Language;
}

#[test]
fn a_language_parses_from_what_it_prints() {
    for language in [Language::Ir, Language::Cuda, Language::Llvm, Language::Wgsl] {
        assert_eq!(language.to_string().parse(), Ok(language));
    }
}

#[test]
fn each_page_with_rust_is_among_the_doc_tests() {
    let (library, mut pages) = (include_str!("../../src/lib.rs"), 0);
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    for entry in docs.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".md") {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let is_included = library.contains(&format!("/docs/{name}\")]"));
            assert!(
                is_included || !text.contains("```rust"),
                "add {name} to `Manual` in lib.rs"
            );
            assert!(
                !text.contains("```rust,ignore"),
                "{name} has Rust that is not compiled"
            );
            pages += usize::from(is_included);
        }
    }
    assert!(pages > 0);
}

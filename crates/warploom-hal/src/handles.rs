//! Shared, opaque handles to a back end's own objects.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::Result;

const FOREIGN: &str = "a device is given only its own handles";

macro_rules! opaque_handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(Arc<dyn Any + Send + Sync>);

        impl $name {
            /// Wraps a back end's object.
            pub fn new(object: impl Any + Send + Sync) -> Self {
                Self(Arc::new(object))
            }

            /// The back end's object.
            ///
            /// # Panics
            ///
            /// If it is not a `T`.
            pub fn get<T: Any>(&self) -> &T {
                self.0.downcast_ref().expect(FOREIGN)
            }
        }
    };
}

opaque_handle! {
    /// Bytes in a device's memory, aligned for any element, and the fault that they may carry.
    Buffer
}

opaque_handle! {
    /// A kernel that a device has compiled.
    Program
}

/// A back end's side of an [`Event`].
pub trait Signal: Any + Send + Sync {
    /// Whether the work has ended, well or badly. Never blocks.
    fn is_done(&self) -> bool;

    /// Blocks until the work has ended. A fault is no error here: it is in the buffers.
    fn wait(&self) -> Result<()>;
}

/// The end of one launch.
#[derive(Clone)]
pub struct Event(Arc<dyn Signal>);

impl Event {
    /// Wraps a back end's signal.
    pub fn new(signal: Arc<impl Signal>) -> Self {
        Self(signal)
    }

    /// The back end's signal.
    ///
    /// # Panics
    ///
    /// If it is not a `T`.
    pub fn get<T: Signal>(&self) -> &T {
        let signal: &dyn Any = &*self.0;
        signal.downcast_ref().expect(FOREIGN)
    }

    /// See [`Signal::is_done`].
    pub fn is_done(&self) -> bool {
        self.0.is_done()
    }

    /// See [`Signal::wait`].
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}

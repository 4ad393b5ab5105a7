//! Shared, opaque handles to a back end's own objects.

use std::any::Any;
use std::sync::Arc;

pub(crate) const NOT_OURS: &str = "a device is given only its own handles";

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
                self.try_get().expect(NOT_OURS)
            }

            /// The back end's object, if it is a `T`.
            pub fn try_get<T: Any>(&self) -> Option<&T> {
                self.0.downcast_ref()
            }
        }
    };
}

opaque_handle! {
    /// Bytes in a device's memory, aligned for the elements that they hold.
    Buffer
}

opaque_handle! {
    /// A kernel that a device has compiled.
    Program
}

opaque_handle! {
    /// Steps that a device has prepared to run together.
    Graph
}

opaque_handle! {
    /// A share of a device: a green context, a stream or a set of workers. It has the device's memory,
    /// programs and events.
    Unit
}

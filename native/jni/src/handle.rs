//! A Rust value that a Java object owns.

use std::marker::PhantomData;

use jni::EnvUnowned;
use jni::objects::JClass;
use jni::sys::jlong;

use crate::guard::guard;

/// A Java `long`. Its owner, a subclass of `NativeHandle`, passes only what the matching native method
/// returned, from one thread at a time, and never after closing it.
#[repr(transparent)]
pub struct Handle<T>(jlong, PhantomData<T>);

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<T> Handle<T> {
    pub fn new(value: T) -> Self {
        Self(Box::into_raw(Box::new(value)) as jlong, PhantomData)
    }

    /// For handing the value to Java as an argument.
    pub fn into_long(self) -> jlong {
        self.0
    }

    pub fn get(&mut self) -> &mut T {
        // SAFETY: by the owner's rules above, this is a live box that nothing else is using.
        unsafe { &mut *(self.0 as *mut T) }
    }

    pub fn close(self, env: EnvUnowned, class: &JClass) {
        guard(env, class, |_| {
            // SAFETY: by the owner's rules above, this is a live box, and this is its last use.
            drop(unsafe { Box::from_raw(self.0 as *mut T) });
            Ok(())
        });
    }
}

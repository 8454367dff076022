//! Lets the library's own threads call into the JVM.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ptr;

use icekeel_error::{Error, Result};
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JavaVMAttachArgs};
use jni::{Env, JavaVM};

use crate::guard::jvm_error;

/// Detaches its thread when that ends.
struct Attachment(JavaVM);

thread_local! {
    static ATTACHMENT: OnceCell<Option<Attachment>> = const { OnceCell::new() };
}

impl Attachment {
    /// As a daemon, which `jni` does not offer: a call that hangs must not keep a finished JVM alive.
    fn new(vm: JavaVM) -> Option<Self> {
        let mut arguments = JavaVMAttachArgs {
            version: JNI_VERSION_1_8,
            name: c"icekeel-bridge".as_ptr().cast_mut(),
            group: ptr::null_mut(),
        };
        let (raw, mut env) = (vm.get_raw(), ptr::null_mut::<c_void>());
        // SAFETY: `raw` is the running JVM's, and the other pointers outlive the call.
        let status =
            unsafe { ((**raw).v1_4.AttachCurrentThreadAsDaemon)(raw, &mut env, (&raw mut arguments).cast()) };
        (status == JNI_OK).then(|| Self(vm))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let raw = self.0.get_raw();
        // SAFETY: the thread is ending, so it has no Java frame and no local reference in use.
        unsafe { ((**raw).v1_1.DetachCurrentThread)(raw) };
    }
}

/// For the library's blocking threads only. `body` must leave no exception pending.
pub fn in_jvm<T>(body: impl FnOnce(&mut Env) -> jni::errors::Result<T>) -> Result<T> {
    let vm = JavaVM::singleton().map_err(jvm_error)?;
    if !ATTACHMENT.with(|cell| cell.get_or_init(|| Attachment::new(vm.clone())).is_some()) {
        return Err(Error::internal("the JVM refused to attach a thread"));
    }
    vm.attach_current_thread_for_scope(body).map_err(jvm_error)
}

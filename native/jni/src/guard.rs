//! The one place where errors and panics become Java exceptions.

use icekeel_error::{Error, ErrorKind, Result, catch_panic};
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::{JClass, JThrowable, JValue};
use jni::{Env, EnvUnowned, jni_sig, jni_str};

/// Runs the body of a native method. On failure it throws, and returns a value that Java never sees.
pub fn guard<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    class: &JClass,
    body: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    let outcome = env.with_env(|env| match catch_panic(ErrorKind::Internal, || body(env)) {
        Ok(value) => Ok(value),
        Err(error) => throw(env, class, &error).map(|()| T::default()),
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

fn throw(env: &mut Env, class: &JClass, error: &Error) -> jni::errors::Result<()> {
    let (kind, message) =
        (env.new_string(format!("{:?}", error.kind()))?, env.new_string(error.to_string())?);
    let signature = jni_sig!("(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Throwable;");
    let failure = env.call_static_method(
        class,
        jni_str!("failure"),
        signature,
        &[JValue::from(&kind), JValue::from(&message)],
    )?;
    let failure = env.cast_local::<JThrowable>(failure.l()?)?;
    env.throw(failure)
}

/// For `map_err` on a JNI call. An exception that is already pending stays the one that Java sees.
pub fn jvm_error(error: jni::errors::Error) -> Error {
    Error::internal(format!("a call into the JVM failed: {error}"))
}

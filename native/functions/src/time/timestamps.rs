//! Functions of timestamps, which are microseconds since 1970. The first literal of each is its time zone.

use arrow::datatypes::{ArrowPrimitiveType, Int32Type, Int64Type};

use super::dates::plus_months;
use super::{DAY, SECOND, Zone};
use crate::call_site::{Built, CallSite};
use crate::doubt::certain;

fn zoned<I: ArrowPrimitiveType, O: ArrowPrimitiveType>(
    call: &CallSite,
    apply: impl Fn(&Zone, I::Native) -> Option<O::Native> + Send + Sync + 'static,
) -> Built {
    let zone = Zone::new(call.text(0)?)?;
    call.kernel(move |[values]| certain::<I, O>(values, |value| apply(&zone, value)))
}

pub fn to_date(call: &CallSite) -> Built {
    zoned::<Int64Type, Int32Type>(call, |zone, instant| Some(zone.local(instant)?.div_euclid(DAY) as i32))
}

pub fn start_of_day(call: &CallSite) -> Built {
    zoned::<Int32Type, Int64Type>(call, Zone::start_of_day)
}

pub fn to_local(call: &CallSite) -> Built {
    zoned::<Int64Type, Int64Type>(call, Zone::local)
}

pub fn to_instant(call: &CallSite) -> Built {
    zoned::<Int64Type, Int64Type>(call, |zone, local| zone.instant(local, None))
}

/// The hour, minute or second, by the seconds of that unit. A day has fewer than 60 of each.
pub fn clock_field<const SECONDS: i64>(call: &CallSite) -> Built {
    zoned::<Int64Type, Int32Type>(call, |zone, instant| {
        Some((zone.local(instant)?.rem_euclid(DAY) / (SECONDS * SECOND) % 60) as i32)
    })
}

/// The second literal is the unit, which is at most a day.
pub fn truncate(call: &CallSite) -> Built {
    let unit = call.integer(1)?.max(1);
    zoned::<Int64Type, Int64Type>(call, move |zone, instant| {
        let local = zone.local(instant)?;
        zone.instant(local - local.rem_euclid(unit), Some(local - instant))
    })
}

/// The other literals are months and microseconds. Months and whole days move the calendar, and the rest the instant.
pub fn add_interval(call: &CallSite) -> Built {
    let (months, micros) = (call.integer(1)? as i32, call.integer(2)?);
    zoned::<Int64Type, Int64Type>(call, move |zone, instant| {
        let local = zone.local(instant)?;
        let days = i64::from(plus_months(local.div_euclid(DAY) as i32, months)?) + micros / DAY;
        let moved = days.checked_mul(DAY)?.checked_add(local.rem_euclid(DAY))?;
        zone.instant(moved, Some(local - instant)).map(|instant| instant + micros % DAY)
    })
}

/// Spark's releases round a fraction before 1970 in different directions.
pub fn unix_seconds(call: &CallSite) -> Built {
    let seconds = |micros: i64| (micros >= 0 || micros % SECOND == 0).then_some(micros / SECOND);
    call.kernel(move |[timestamps]| certain::<Int64Type, Int64Type>(timestamps, seconds))
}

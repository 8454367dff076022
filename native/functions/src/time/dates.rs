//! Functions of dates, which are days since 1970.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Int32Type;
use chrono::{Datelike, Days, Months, NaiveDate};

use crate::call_site::{Built, CallSite};
use crate::doubt::{certain, fallible};
use crate::expression::Overflow;

pub fn field(call: &CallSite, of: impl Fn(NaiveDate) -> i32 + Copy + Send + Sync + 'static) -> Built {
    call.kernel(move |[dates]| {
        certain::<Int32Type, Int32Type>(dates, |days| NaiveDate::from_epoch_days(days).map(of))
    })
}

fn moved(
    call: &CallSite,
    to: impl Fn(NaiveDate) -> Option<NaiveDate> + Copy + Send + Sync + 'static,
) -> Built {
    let days_of = move |days| Some(to(NaiveDate::from_epoch_days(days)?)?.to_epoch_days());
    call.kernel(move |[dates]| certain::<Int32Type, Int32Type>(dates, days_of))
}

pub fn last_day(call: &CallSite) -> Built {
    moved(call, |date| date.with_day(date.num_days_in_month().into()))
}

pub fn start_of_week(call: &CallSite) -> Built {
    moved(call, |date| date.checked_sub_days(Days::new(date.weekday().num_days_from_monday().into())))
}

/// The literal is the months of the period: 1, 3 or 12.
pub fn start_of_period(call: &CallSite) -> Built {
    let months = call.integer(0)?.clamp(1, 12) as u32;
    moved(call, move |date| NaiveDate::from_ymd_opt(date.year(), date.month0() / months * months + 1, 1))
}

/// A day that the new month lacks becomes its last.
pub fn plus_months(days: i32, months: i32) -> Option<i32> {
    let (date, distance) = (NaiveDate::from_epoch_days(days)?, Months::new(months.unsigned_abs()));
    let date = if months < 0 { date.checked_sub_months(distance) } else { date.checked_add_months(distance) };
    Some(date?.to_epoch_days())
}

pub fn add_months(call: &CallSite) -> Built {
    call.kernel(|[dates, months]| {
        let nulls = NullBuffer::union(dates.nulls(), months.nulls());
        let [dates, months] = [dates, months].map(|values| values.as_primitive::<Int32Type>().values());
        let sums = dates.iter().zip(months.iter()).map(|(&days, &months)| plus_months(days, months));
        Ok(Arc::new(fallible::<Int32Type>(sums, nulls, Overflow::Ansi)?))
    })
}

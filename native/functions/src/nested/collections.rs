//! Lists and maps. The first operand of each function is a column of them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::Int32Type;
use datafusion_common::{Result, internal_err};
use icekeel_model::Type;

use crate::call_site::{Built, CallSite};
use crate::carrier::carried;
use crate::cast::normalised;
use crate::doubt::doubt;
use crate::expression::Overflow;

fn offsets(collections: &ArrayRef) -> &[i32] {
    collections
        .as_map_opt()
        .map_or_else(|| collections.as_list().value_offsets(), |maps| maps.value_offsets())
}

/// The places of each row's elements, unless it or its `argument` is null.
fn stretches<'a>(
    collections: &'a ArrayRef,
    argument: &'a ArrayRef,
) -> impl Iterator<Item = Option<Range<usize>>> + 'a {
    offsets(collections).windows(2).enumerate().map(|(row, ends)| {
        (collections.is_valid(row) && argument.is_valid(row)).then_some(ends[0] as usize..ends[1] as usize)
    })
}

/// That of the second operand, which Spark has made that of the elements or the keys.
fn wanted_type(call: &CallSite) -> Result<Type> {
    match &call.call.operands[..] {
        [_, wanted] => Ok(wanted.ty.clone()),
        _ => internal_err!("{} takes 2 operands", call.call.function),
    }
}

pub fn size(call: &CallSite) -> Built {
    call.kernel(|[collections]| {
        let sizes = offsets(collections).windows(2).map(|ends| ends[1] - ends[0]);
        Ok(Arc::new(Int32Array::new(sizes.collect(), collections.nulls().cloned())))
    })
}

/// Counts from 1, or from the end for a negative index.
pub fn element_at(call: &CallSite) -> Built {
    pick(call, |index, size| match index {
        0 => Err(doubt()),
        ..0 => Ok(size + index),
        _ => Ok(index - 1),
    })
}

/// Counts from 0.
pub fn item(call: &CallSite) -> Built {
    pick(call, |index, _| Ok(index))
}

fn pick(call: &CallSite, place_of: fn(i64, i64) -> Result<i64>) -> Built {
    let (ty, overflow) = (call.result.clone(), call.call.overflow);
    call.kernel(move |[lists, indexes]| {
        let place = |index: i32, stretch: Range<usize>| match place_of(index.into(), stretch.len() as i64)? {
            place if (0..stretch.len() as i64).contains(&place) => {
                Ok(Some(stretch.start as u32 + place as u32))
            }
            _ if overflow == Overflow::Ansi => Err(doubt()),
            _ => Ok(None),
        };
        let rows = stretches(lists, indexes).zip(indexes.as_primitive::<Int32Type>().values());
        let places = rows.map(|(stretch, &index)| stretch.map_or(Ok(None), |stretch| place(index, stretch)));
        carried(&take(lists.as_list::<i32>().values(), &places.collect::<Result<UInt32Array>>()?, None)?, &ty)
    })
}

/// Whether the element at a place equals the wanted value of a row.
fn equality(
    elements: &ArrayRef,
    wanted: &ArrayRef,
    ty: &Type,
) -> Result<impl Fn(usize, usize) -> bool + use<>> {
    let compare =
        make_comparator(&normalised(&carried(elements, ty)?), &normalised(wanted), SortOptions::default())?;
    Ok(move |place, row| compare(place, row).is_eq())
}

pub fn map_value(call: &CallSite) -> Built {
    let (key_type, ty) = (wanted_type(call)?, call.result.clone());
    call.kernel(move |[maps, keys]| {
        let is_equal = equality(maps.as_map().keys(), keys, &key_type)?;
        let rows = stretches(maps, keys).enumerate();
        let places = rows.map(|(row, stretch)| Some(stretch?.find(|&place| is_equal(place, row))? as u32));
        carried(&take(maps.as_map().values(), &places.collect::<UInt32Array>(), None)?, &ty)
    })
}

/// Null where the value is not found, but the list holds a null.
pub fn contains(call: &CallSite) -> Built {
    let ty = wanted_type(call)?;
    call.kernel(move |[lists, wanted]| {
        let elements = lists.as_list::<i32>().values();
        let is_equal = equality(elements, wanted, &ty)?;
        let found = stretches(lists, wanted).enumerate().map(|(row, stretch)| {
            let is_found = stretch.clone()?.any(|place| is_equal(place, row));
            (is_found || stretch?.all(|place| elements.is_valid(place))).then_some(is_found)
        });
        Ok(Arc::new(found.collect::<BooleanArray>()))
    })
}

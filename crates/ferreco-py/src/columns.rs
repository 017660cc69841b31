//! Tables between Python and Rust. Inputs are borrowed. NumPy may write to results, so it takes over the memory that
//! nothing else refers to, and gets a copy of the rest.
//!
//! A column crosses as a NumPy array, as `(offsets, column)` for lists, or as an Arrow array for anything else. A call
//! on one small event takes 0.2 ms in this way, and 0.75 ms through `ak.to_arrow_table` and `ak.from_arrow`.

use std::collections::{BTreeMap, HashMap};
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, make_array};
use arrow_data::ArrayData;
use arrow_pyarrow::{FromPyArrow, ToPyArrow};
use arrow_schema::{DataType, Field, Schema};
use ferreco::{Error, Invalid, Job, Kind, Role};
use ferreco_io::files::{self, Columns};
use ferreco_io::table::{flatten, foreign};
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::raise;

fn from_numpy(name: &str, array: &Bound<PyUntypedArray>) -> Result<ArrayRef, Invalid> {
    let dtype = array.dtype();
    let number = match (dtype.kind(), dtype.itemsize()) {
        (b'f', 2) => DataType::Float16,
        (b'f', 4) => DataType::Float32,
        (b'f', 8) => DataType::Float64,
        (b'i', 1) => DataType::Int8,
        (b'i', 2) => DataType::Int16,
        (b'i', 4) => DataType::Int32,
        (b'i', 8) => DataType::Int64,
        (b'u' | b'b', 1) => DataType::UInt8,
        (b'u', 2) => DataType::UInt16,
        (b'u', 4) => DataType::UInt32,
        (b'u', 8) => DataType::UInt64,
        _ => return Err(Invalid::column(name, format!("holds {dtype}, where numbers are expected"))),
    };
    if array.ndim() != 1 || !array.is_c_contiguous() || dtype.is_native_byteorder() == Some(false) {
        return Err(Invalid::column(name, "is not a flat, contiguous array in this machine's byte order"));
    }
    let owner = Arc::new(AssertUnwindSafe(array.clone().unbind()));
    // SAFETY: the array is contiguous, and the reference keeps it alive and stops NumPy from resizing it. As with any
    // function that releases the GIL, the user must not write to it during the call.
    unsafe { foreign::numbers(name, number, (*array.as_array_ptr()).data.cast(), array.len(), owner) }
}

fn from_column(name: &str, column: &Bound<PyAny>) -> PyResult<ArrayRef> {
    if let Ok(array) = column.cast::<PyUntypedArray>() {
        return from_numpy(name, array).map_err(raise);
    }
    if !column.is_instance_of::<PyTuple>() {
        return ArrayData::from_pyarrow_bound(column).map(make_array);
    }
    let (offsets, items): (Bound<PyAny>, Bound<PyAny>) = column.extract()?;
    let items = from_column(name, &items)?;
    if offsets.is_none() {
        return foreign::one_list(name, items).map_err(raise);
    }
    let offsets = from_numpy(name, offsets.cast::<PyArray1<i64>>()?.as_untyped()).map_err(raise)?;
    foreign::lists(name, offsets.as_primitive::<Int64Type>().values().clone(), items).map_err(raise)
}

/// The batches, at least one, of a table and the metadata that came beside it.
pub fn batches(described: &Bound<PyAny>) -> PyResult<Vec<RecordBatch>> {
    let (table, metadata): (Bound<PyAny>, HashMap<String, String>) = described.extract()?;
    let mut batches = bare_batches(&table)?;
    for batch in &mut batches {
        for (key, value) in &metadata {
            batch.schema_metadata_mut().insert(key.clone(), value.clone());
        }
    }
    Ok(batches)
}

/// Those of a dictionary of columns, or of anything that offers an Arrow stream.
fn bare_batches(table: &Bound<PyAny>) -> PyResult<Vec<RecordBatch>> {
    if let Ok(columns) = table.cast::<PyDict>() {
        let named = |(name, column): (Bound<PyAny>, Bound<PyAny>)| {
            let name: String = name.extract()?;
            from_column(&name, &column).map(|column| (name, column))
        };
        return Ok(vec![foreign::table(columns.iter().map(named).collect::<PyResult<_>>()?, 0).map_err(raise)?]);
    }
    let stream = arrow_array::ffi_stream::RecordBatchStreamReader::from_pyarrow_bound(table)?;
    let empty = RecordBatch::new_empty(stream.schema());
    let batches = stream.collect::<Result<Vec<_>, _>>().map_err(|error| raise(Error::usage(error)))?;
    Ok(if batches.is_empty() { vec![empty] } else { batches })
}

/// The same as [`batches`], as one.
pub fn batch(table: &Bound<PyAny>) -> PyResult<RecordBatch> {
    let parts = batches(table)?;
    files::join("the table".as_ref(), parts[0].schema(), parts).map_err(raise)
}

/// Those of `names` that a job reads for these `inputs`.
pub fn wanted(job: &Job, inputs: &[&str], names: Vec<String>) -> Vec<String> {
    let schema = Schema::new(Vec::from_iter(names.iter().map(|name| Field::new(name, DataType::Null, true))));
    job.columns_read(inputs, &schema).into_iter().map(|index| names[index].clone()).collect()
}

/// A table that Rust holds.
#[pyclass]
pub struct Table(pub RecordBatch);

#[pymethods]
impl Table {
    #[new]
    fn new(described: &Bound<PyAny>) -> PyResult<Self> {
        batch(described).map(Self)
    }

    fn metadata(&self) -> BTreeMap<&String, &String> {
        self.0.schema_ref().metadata().iter().collect()
    }

    /// A column with a value for each event.
    fn column<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        to_column(py, self.0.column(index).clone())
    }

    fn names(&self) -> Vec<&String> {
        self.0.schema_ref().fields().iter().map(|field| field.name()).collect()
    }

    fn is_list(&self, index: usize) -> bool {
        self.0.column(index).data_type().is_list()
    }

    /// The offsets of the clusters or tracks, and the items of each column that has an entry for each of them. The table
    /// is left empty.
    fn take_objects<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyDict>)> {
        let nothing = RecordBatch::new_empty(Arc::new(Schema::empty()));
        let table = ferreco::Table::from(std::mem::replace(&mut self.0, nothing));
        let kind = Kind::of_result(&table).map_err(raise)?;
        let members = kind.column_in(Role::Members).expect("each algorithm lists its cells or hits");
        let (offsets, _) = flatten(members, table.required(members).map_err(raise)?).map_err(raise)?;
        let fields = PyDict::new(py);
        let (schema, columns, _) = table.batch.into_parts();
        for (field, column) in schema.fields().iter().zip(columns) {
            let role = kind.column(field.name()).map(|column| column.role);
            if !column.data_type().is_list() || matches!(role, Some(Role::Event | Role::Parts | Role::Links)) {
                continue;
            }
            let (own_offsets, items) = into_items(field.name(), column)?;
            if own_offsets == offsets {
                fields.set_item(field.name(), to_column(py, items)?)?;
            } else if role.is_some() {
                return Err(raise(Invalid::column(field.name(), "does not have an entry for each cluster or track")));
            }
        }
        Ok((to_offsets(py, offsets), fields))
    }

    fn arrow<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.to_pyarrow(py)
    }
}

fn to_offsets(py: Python<'_>, offsets: Vec<u32>) -> Bound<'_, PyAny> {
    PyArray1::from_iter(py, offsets.into_iter().map(i64::from)).into_any()
}

fn into_items(name: &str, lists: ArrayRef) -> PyResult<(Vec<u32>, ArrayRef)> {
    flatten(name, &lists).map_err(raise)
}

fn to_numbers<T: ArrowPrimitiveType<Native: numpy::Element>>(py: Python<'_>, array: ArrayRef) -> Bound<'_, PyAny> {
    let values = array.as_primitive::<T>().values().inner().clone();
    drop(array);
    match values.into_vec::<T::Native>() {
        Ok(own) => PyArray1::from_vec(py, own).into_any(),
        Err(shared) => PyArray1::from_slice(py, shared.typed_data::<T::Native>()).into_any(),
    }
}

fn to_column(py: Python<'_>, array: ArrayRef) -> PyResult<Bound<'_, PyAny>> {
    match array.data_type() {
        _ if array.null_count() > 0 => array.to_data().to_pyarrow(py),
        DataType::Boolean => Ok(PyArray1::from_iter(py, array.as_boolean().values()).into_any()),
        DataType::Float32 => Ok(to_numbers::<Float32Type>(py, array)),
        DataType::Float64 => Ok(to_numbers::<Float64Type>(py, array)),
        DataType::Int8 => Ok(to_numbers::<Int8Type>(py, array)),
        DataType::Int16 => Ok(to_numbers::<Int16Type>(py, array)),
        DataType::Int32 => Ok(to_numbers::<Int32Type>(py, array)),
        DataType::Int64 => Ok(to_numbers::<Int64Type>(py, array)),
        DataType::UInt8 => Ok(to_numbers::<UInt8Type>(py, array)),
        DataType::UInt16 => Ok(to_numbers::<UInt16Type>(py, array)),
        DataType::UInt32 => Ok(to_numbers::<UInt32Type>(py, array)),
        DataType::UInt64 => Ok(to_numbers::<UInt64Type>(py, array)),
        DataType::List(_) | DataType::LargeList(_) => {
            let (offsets, items) = into_items("", array)?;
            (to_offsets(py, offsets), to_column(py, items)?).into_bound_py_any(py)
        }
        DataType::Utf8 => {
            let text = array.as_string::<i32>();
            let letters = PyArray1::from_slice(py, text.value_data());
            (PyArray1::from_slice(py, text.value_offsets()), letters, "text").into_bound_py_any(py)
        }
        _ => array.to_data().to_pyarrow(py),
    }
}

#[pyfunction]
pub fn read(py: Python, path: PathBuf) -> PyResult<Table> {
    py.detach(|| files::read_table(&path, Columns::All, &Default::default()))
        .map(|table| Table(table.batch))
        .map_err(raise)
}

/// The name, the unit and the meaning of each column that an algorithm can write.
#[pyfunction]
pub fn result_columns(kind: &str) -> PyResult<Vec<(&'static str, &'static str, &'static str)>> {
    let columns = Kind::named(kind).map_err(raise)?.columns().iter();
    Ok(columns.map(|column| (column.name, column.unit, column.meaning)).collect())
}

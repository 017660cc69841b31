//! ferreco's C interface. cbindgen makes `include/ferreco.h` from these declarations and their comments.

#![allow(non_camel_case_types, clippy::missing_safety_doc, reason = "the names and the contracts are the header's")]

mod column;
mod names;
mod status;

use std::ffi::{CString, c_char};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
pub use column::{ferreco_column, ferreco_type};
use ferreco::{Algorithm, Device, Error, Events, Geometry, Job, Kind, Result, Settings, Table, reconstruct};
pub use status::{ferreco_last_error, ferreco_status};
use status::{guarded, reference, text};

/// An algorithm with its geometry and configuration. It never changes, so any number of threads may share it.
pub struct ferreco_algorithm(Arc<dyn Algorithm>);

/// Holds the result of one event at a time. Each thread needs its own.
pub struct ferreco_workspace {
    algorithm: Arc<dyn Algorithm>,
    result: Option<RecordBatch>,
    /// The columns of the latest event whose names were in order. The next is likely to have the same.
    checked: Option<SchemaRef>,
    /// What has been handed out beside the result's own arrays.
    lent: column::Lent,
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Builds an algorithm from a geometry file or folder.
///
/// `kind` is "topo", "pf" or "tracks". `settings` is TOML text with any parameters, such as `preset = "ecal"`, and
/// `device` is "auto", "cpu" or "cuda"; null means the defaults. `geometry` is null only for hits that carry their own
/// positions. On success `*algorithm` must be given to `ferreco_algorithm_free`; on failure it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferreco_algorithm_open(
    kind: *const c_char,
    geometry: *const c_char,
    settings: *const c_char,
    device: *const c_char,
    algorithm: *mut *mut ferreco_algorithm,
) -> ferreco_status {
    // SAFETY: each pointer is null or as the header describes.
    unsafe { build(kind, || Ok(text(geometry)?.map_or(Geometry::None, Geometry::at)), settings, device, algorithm) }
}

/// The same, from a table of cells or sensors in memory: each column has a value, or a list, for each of them. The
/// columns are not needed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferreco_algorithm_new(
    kind: *const c_char,
    geometry: *const ferreco_column,
    columns: usize,
    settings: *const c_char,
    device: *const c_char,
    algorithm: *mut *mut ferreco_algorithm,
) -> ferreco_status {
    // SAFETY: each pointer is null or as the header describes.
    unsafe {
        build(kind, || Ok(Geometry::Table(column::geometry(geometry, columns)?.into())), settings, device, algorithm)
    }
}

unsafe fn build(
    kind: *const c_char,
    geometry: impl FnOnce() -> Result<Geometry>,
    settings: *const c_char,
    device: *const c_char,
    algorithm: *mut *mut ferreco_algorithm,
) -> ferreco_status {
    // SAFETY: the callers pass their own arguments on.
    guarded(|| unsafe {
        hand_out("algorithm", algorithm, || {
            let kind = Kind::named(text(kind)?.unwrap_or_default())?;
            let settings = Settings::parse(text(settings)?.unwrap_or_default())?;
            // The framework owns the cores, so the geometry is prepared on one.
            let job = Job { device: Device::open(text(device)?.unwrap_or("auto"))?, threads: 1, ..Job::default() };
            let geometry = geometry()?;
            let algorithm = job.prepare(kind, &geometry, &settings)?;
            if let Geometry::Table(table) = &geometry {
                let description = algorithm.description();
                let known = Vec::from_iter(description.geometry_columns.iter().map(String::as_str));
                names::check(table.batch.schema_ref(), &known, &description.renames)?;
            }
            Ok(ferreco_algorithm(algorithm.into()))
        })
    })
}

/// Stores a new object in `handle`, or null if it cannot be made.
unsafe fn hand_out<T>(name: &str, handle: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: the caller's pointer is null or valid for writing.
    let handle = reference(name, unsafe { handle.as_mut() })?;
    *handle = std::ptr::null_mut();
    *handle = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Frees an algorithm. Its workspaces stay usable. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_algorithm_free(algorithm: Option<Box<ferreco_algorithm>>) {
    drop(algorithm);
}

/// Makes a workspace for one thread. On success `*workspace` must be given to `ferreco_workspace_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferreco_workspace_new(
    algorithm: Option<&ferreco_algorithm>,
    workspace: *mut *mut ferreco_workspace,
) -> ferreco_status {
    let make = || {
        let algorithm = reference("algorithm", algorithm)?.0.clone();
        Ok(ferreco_workspace { algorithm, result: None, checked: None, lent: Default::default() })
    };
    // SAFETY: the pointer is null or as the header describes.
    guarded(|| unsafe { hand_out("workspace", workspace, make) })
}

/// Frees a workspace and its result. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_workspace_free(workspace: Option<Box<ferreco_workspace>>) {
    drop(workspace);
}

/// Reconstructs one event on the calling thread, in place of the workspace's previous result.
///
/// The columns have the names of those in an event file; a value for the whole event, such as `bsp_x` or `run`, is an
/// array of one. They are borrowed for the call, and are not copied if they have the types that the algorithm uses.
/// After a failure the workspace has no result, and is ready for the next event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferreco_reconstruct(
    workspace: Option<&mut ferreco_workspace>,
    event: *const ferreco_column,
    columns: usize,
) -> ferreco_status {
    guarded(|| {
        let workspace = reference("workspace", workspace)?;
        workspace.result = None;
        workspace.lent.clear();
        // SAFETY: the columns are as the header describes, and no result column shares memory with an input.
        let event = unsafe { column::event(event, columns)? };
        let renames = workspace.algorithm.description().renames.clone();
        if workspace.checked.as_ref() != Some(event.schema_ref()) {
            names::check(event.schema_ref(), &workspace.algorithm.inputs(), &renames)?;
            workspace.checked = Some(event.schema());
        }
        let mut events = Events::new(Table { renames, ..event.into() });
        workspace.result = Some(reconstruct(&*workspace.algorithm, &mut events)?.batch);
        Ok(())
    })
}

/// The number of columns in the workspace's result; 0 if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_result_columns(workspace: Option<&ferreco_workspace>) -> usize {
    workspace.and_then(|workspace| workspace.result.as_ref()).map_or(0, RecordBatch::num_columns)
}

/// Describes the result's column at `index`. Its arrays last until the workspace is used for another event or freed.
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_result_at(
    workspace: Option<&mut ferreco_workspace>,
    index: usize,
    column: Option<&mut ferreco_column>,
) -> ferreco_status {
    guarded(|| reference("workspace", workspace)?.lend(|_| Ok(index), column))
}

/// The same, for the column of this name, such as "eta". The names are those in a result file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferreco_result(
    workspace: Option<&mut ferreco_workspace>,
    name: *const c_char,
    column: Option<&mut ferreco_column>,
) -> ferreco_status {
    guarded(|| {
        // SAFETY: the name is null or a C string.
        let name = unsafe { text(name)? }.unwrap_or_default();
        let find = |result: &RecordBatch| {
            result.schema_ref().index_of(name).map_err(|_| {
                let names = Vec::from_iter(result.schema_ref().fields().iter().map(|field| field.name().as_str()));
                Error::usage(format_args!("the result has no column `{name}`; its columns are {}", names.join(", ")))
            })
        };
        reference("workspace", workspace)?.lend(find, column)
    })
}

impl ferreco_workspace {
    fn lend(
        &mut self,
        find: impl FnOnce(&RecordBatch) -> Result<usize>,
        out: Option<&mut ferreco_column>,
    ) -> Result<()> {
        let result = self.result.as_ref().ok_or_else(|| Error::usage("the workspace holds no result"))?;
        let index = find(result)?;
        let column = result.columns().get(index);
        let column = column.ok_or_else(|| Error::usage(format_args!("the result has no column {index}")))?;
        let name = CString::new(result.schema_ref().field(index).name().as_str()).map_err(Error::usage)?;
        *reference("column", out)? = self.lent.describe(name, column)?;
        Ok(())
    }
}

//! Choosing a GPU, and finding the route by which an adapter can reach its memory.

use std::rc::Rc;

use super::limits::relaxed_if_possible;
use crate::connect::{GpuChoice, GpuRequest};
use crate::host::Machine;
use crate::model::host::Distance;
use crate::model::traffic::{GpuRoute, GpuUse, PortAddress};
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::sys;
use crate::sys::cuda::{Gpu, GpuBuffer};
use crate::sys::verbs::{Access, GpuRegion, ProtectionDomain};

pub(super) fn failed(error: sys::Error) -> Failure {
    let (cause, hint) = match error.call() {
        None => (
            Cause::LibraryMissing,
            "install NVIDIA's driver; a container needs it passed in, as docker run --gpus does",
        ),
        Some("cuInit") => (
            Cause::NoDevice,
            "see that nvidia-smi works here, and that CUDA_VISIBLE_DEVICES does not hide the GPU",
        ),
        Some("cuMemAlloc_v2" | "cuCtxCreate_v2") => {
            (Cause::Resources, "nvidia-smi shows which processes hold the GPU and its memory")
        }
        _ => (Cause::System, "nvidia-smi and dmesg show the state of the GPU"),
    };
    Failure::new(Stage::Gpu, cause, format!("cannot use a GPU's memory: {error}"), hint)
}

/// Fails before a peer is troubled if there is no such GPU.
pub fn require_gpu(request: GpuRequest) -> Result<()> {
    choose(request.choice, "").map(drop)
}

/// `adapter` is the device that `Nearest` is near to.
fn choose(choice: GpuChoice, adapter: &str) -> Result<Gpu> {
    let gpus = Gpu::all().map_err(failed)?;
    let chosen = match choice {
        GpuChoice::Index(index) => gpus.get(index as usize),
        GpuChoice::Nearest => {
            let machine = Machine::live()?;
            let distance = |gpu: &&Gpu| machine.distance(adapter, &gpu.pci_address()?);
            gpus.iter().min_by_key(|gpu| distance(gpu).unwrap_or(Distance::Sys))
        }
    };
    chosen.copied().ok_or_else(|| {
        let shown = text::count(gpus.len(), "GPU");
        let message = match choice {
            GpuChoice::Index(index) => format!("there is no GPU {index}: CUDA shows {shown}"),
            GpuChoice::Nearest => "CUDA shows no GPU".to_owned(),
        };
        let hint = "the numbers start at 0, and count only those in CUDA_VISIBLE_DEVICES";
        Failure::new(Stage::Gpu, Cause::NotFound, message, hint)
    })
}

pub(super) fn register(
    domain: &Rc<ProtectionDomain>,
    local: &PortAddress,
    request: GpuRequest,
    length: usize,
    access: Access,
) -> Result<(GpuRegion, GpuUse)> {
    let gpu = choose(request.choice, &local.device)?;
    let buffer = Rc::new(GpuBuffer::new(gpu, length).map_err(failed)?);
    let used = |route| GpuUse { index: gpu.index, pci_address: gpu.pci_address(), route };

    let by_dma_buf = |access| GpuRegion::by_dma_buf(domain, &buffer, access);
    let dma_buf = match gpu.has_dma_buf().then(|| relaxed_if_possible(access, by_dma_buf)) {
        Some(Ok(region)) => return Ok((region, used(GpuRoute::DmaBuf))),
        Some(Err(error)) => why_no_dma_buf(&error),
        None => "the GPU or its driver does not offer it".to_owned(),
    };
    let mut message = format!(
        "{} cannot reach the memory of GPU {}. By dma-buf: {dma_buf}",
        local.device, gpu.index
    );
    let mut hint =
        "dma-buf needs NVIDIA's open kernel modules, Linux 5.12 and rdma-core 34".to_owned();

    if !request.only_dma_buf {
        let by_peer_memory = |access| GpuRegion::by_peer_memory(domain, &buffer, access);
        match relaxed_if_possible(access, by_peer_memory) {
            Ok(region) => return Ok((region, used(GpuRoute::PeerMemory))),
            Err(error) => message += &format!(". By peer memory: {}", why_no_peer_memory(&error)),
        }
        hint += "; peer memory needs the adapter vendor's driver package, and then:\n  \
                 modprobe nvidia-peermem";
    }
    Err(Failure::new(Stage::Gpu, Cause::Unsupported, message, hint).about(local.subject()))
}

fn why_no_dma_buf(error: &sys::Error) -> String {
    match error.call() {
        Some("ibv_reg_dmabuf_mr") if error.is_unsupported() => {
            format!("libibverbs, the kernel or the adapter's driver lacks it ({error})")
        }
        Some("ibv_reg_dmabuf_mr") => format!("the adapter's driver refused it ({error})"),
        _ => format!("the GPU's driver could not export the memory ({error})"),
    }
}

fn why_no_peer_memory(error: &sys::Error) -> String {
    let is_loaded = Machine::live().is_ok_and(|machine| machine.has_peer_memory_module());
    match error.errno() {
        Some(libc::EFAULT) if is_loaded => {
            format!("nvidia-peermem is loaded, and the RDMA driver does not use it ({error})")
        }
        Some(libc::EFAULT) => format!("the module nvidia-peermem is not loaded ({error})"),
        _ => format!("the adapter's driver refused it ({error})"),
    }
}

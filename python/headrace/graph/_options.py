"""The option classes of graphs. A dict of their fields works too."""

from dataclasses import dataclass

from .._core import Stream


@dataclass
class GraphCompleteOptions:
    """Settings for turning a definition into a `Graph` that can be launched."""

    auto_free_on_launch: bool = False
    """Whether a launch first frees the graph memory that the last one left."""
    upload_stream: Stream | None = None
    """A stream on which to upload the graph at once."""
    device_launch: bool = False
    """Whether a kernel of another graph may launch it, once it is uploaded."""
    use_node_priority: bool = False
    """Whether a kernel has the priority of the stream that captured it."""


@dataclass
class GraphDebugPrintOptions:
    """With any of these set, a GPU's driver writes the DOT. They are in the order of its flags."""

    verbose: bool = False
    runtime_types: bool = False
    kernel_node_params: bool = False
    memcpy_node_params: bool = False
    memset_node_params: bool = False
    host_node_params: bool = False
    event_node_params: bool = False
    ext_semas_signal_node_params: bool = False
    ext_semas_wait_node_params: bool = False
    kernel_node_attributes: bool = False
    handles: bool = False
    mem_alloc_node_params: bool = False
    mem_free_node_params: bool = False
    batch_mem_op_node_params: bool = False
    extra_topo_info: bool = False
    conditional_node_params: bool = False

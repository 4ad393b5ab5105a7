//! The driver's graphs of kernels. They are not thread-safe, so each use takes `&mut self`.

use std::ffi::c_void;
use std::mem;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::{self, CUlaunchAttributeID};
use warploom_hal::Concurrency;

use super::{Call, Context, Current, Green, Outcome, Raw, Stream, call};

/// A node of a [`Template`].
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Node(Raw<sys::CUgraphNode_st>);

/// The top level of a [`Template`], or the body of a loop in it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope(Raw<sys::CUgraph_st>);

/// What kernels set to say whether a loop goes on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition(pub sys::CUgraphConditionalHandle);

/// A graph that is being built. The nodes and scopes that it is given are its own.
#[derive(Debug)]
pub(crate) struct Template {
    pub top: Scope,
    context: Context,
    /// The context of its nodes, whose multiprocessors they use whatever stream launches them.
    home: Raw<sys::CUctx_st>,
}

impl Template {
    pub fn new(current: Current, green: Option<Green>) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the context is current.
        unsafe { call!(cuGraphCreate(&mut raw, 0)) }?;
        let (top, context) = (Scope(Raw(raw)), current.context);
        let home = green.map_or(context.0, |green| green.context);
        Ok(Self { top, context, home })
    }

    pub fn add_kernel(
        &mut self,
        _: Current,
        scope: Scope,
        after: &[Node],
        kernel: &Call,
    ) -> Outcome<Node> {
        let (mut node, mut arguments) = (null_mut(), kernel.arguments());
        let (params, graph) = (self.node_params(kernel, &mut arguments), scope.0.0);
        let (count, after) = (after.len(), raw_nodes(after));
        // SAFETY: the handles are live, and the driver copies the arguments.
        unsafe {
            call!(cuGraphAddKernelNode_v2(
                &mut node, graph, after, count, &params
            ))
        }?;
        if kernel.concurrency == Concurrency::Cooperative {
            let attribute = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            let mut value = sys::CUlaunchAttributeValue { pad: [0; 64] };
            value.cooperative = 1;
            // This is where a grid that is too large is refused. Left as it is, it would hang.
            // SAFETY: the node is a kernel's, and the value has the attribute's field.
            unsafe { call!(cuGraphKernelNodeSetAttribute(node, attribute, &value)) }?;
        }
        Ok(Node(Raw(node)))
    }

    /// It needs a driver for CUDA 12.4, and a loop in `scope` that uses it.
    pub fn add_condition(&mut self, _: Current, scope: Scope) -> Outcome<Condition> {
        let (mut handle, graph, context) = (0, scope.0.0, self.home.0);
        // SAFETY: the graph and the context are live.
        unsafe {
            call!(cuGraphConditionalHandleCreate(
                &mut handle,
                graph,
                context,
                0,
                0
            ))
        }?;
        Ok(Condition(handle))
    }

    /// Adds a node that repeats its body while `condition` holds, and gives it and that body.
    pub fn add_loop(
        &mut self,
        _: Current,
        scope: Scope,
        after: Node,
        condition: Condition,
    ) -> Outcome<(Node, Scope)> {
        // SAFETY: zero is a value of each field, and the driver wants it in those that we do not set.
        let mut params: sys::CUgraphNodeParams = unsafe { mem::zeroed() };
        params.type_ = sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL;
        // SAFETY: zeros are valid for this member too. Writing it field by field keeps the rest zero.
        let conditional = unsafe { &mut params.__bindgen_anon_1.conditional };
        conditional.handle = condition.0;
        conditional.type_ = sys::CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE;
        conditional.size = 1;
        conditional.ctx = self.home.0;

        let (mut node, graph, after) = (null_mut(), scope.0.0, after.0.0);
        // SAFETY: the handles are live, and the driver points `phGraph_out` at the one body.
        unsafe {
            call!(cuGraphAddNode_v2(
                &mut node,
                graph,
                &after,
                null(),
                1,
                &mut params
            ))?;
            let body = *params.__bindgen_anon_1.conditional.phGraph_out;
            Ok((Node(Raw(node)), Scope(Raw(body))))
        }
    }

    pub fn instantiate(self, _: Current) -> Outcome<Executable> {
        let mut raw = null_mut();
        // SAFETY: the context is current, and the graph is live.
        unsafe { call!(cuGraphInstantiateWithFlags(&mut raw, self.top.0.0, 0)) }?;
        let (raw, template) = (Raw(raw), self);
        Ok(Executable { raw, template })
    }

    fn node_params(
        &self,
        kernel: &Call,
        arguments: &mut [*mut c_void],
    ) -> sys::CUDA_KERNEL_NODE_PARAMS {
        let ([x, y, z], [width, height, depth]) = (kernel.shape.grid, kernel.shape.block);
        sys::CUDA_KERNEL_NODE_PARAMS {
            func: null_mut(),
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: width,
            blockDimY: height,
            blockDimZ: depth,
            sharedMemBytes: kernel.shape.shared_bytes,
            kernelParams: arguments.as_mut_ptr(),
            extra: null_mut(),
            kern: kernel.function.kernel.0,
            ctx: self.home.0,
        }
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: nothing uses the graph or its nodes again.
            let _ = unsafe { call!(cuGraphDestroy(self.top.0.0)) };
        }
    }
}

/// A graph that can be launched.
#[derive(Debug)]
pub(crate) struct Executable {
    raw: Raw<sys::CUgraphExec_st>,
    /// Its nodes are the names by which an update goes.
    template: Template,
}

impl Executable {
    /// Changes what a node of the template does in launches that are yet to be queued.
    pub fn update(&mut self, _: Current, node: Node, kernel: &Call) -> Outcome {
        let mut arguments = kernel.arguments();
        let params = self.template.node_params(kernel, &mut arguments);
        // SAFETY: the handles are live, and the driver copies the arguments.
        unsafe {
            call!(cuGraphExecKernelNodeSetParams_v2(
                self.raw.0, node.0.0, &params
            ))
        }
    }

    /// # Safety
    ///
    /// As for [`Call::launch`], for each kernel.
    pub unsafe fn launch(&mut self, _: Current, stream: &Stream) -> Outcome {
        // SAFETY: both are live, and the caller vouches for the kernels.
        unsafe { call!(cuGraphLaunch(self.raw.0, stream.raw())) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if self.template.context.enter().is_ok() {
            // SAFETY: nothing uses it again.
            let _ = unsafe { call!(cuGraphExecDestroy(self.raw.0)) };
        }
    }
}

fn raw_nodes(nodes: &[Node]) -> *const sys::CUgraphNode {
    match nodes {
        [] => null(),
        _ => nodes.as_ptr().cast(),
    }
}

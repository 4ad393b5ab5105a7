#include "graphs.h"

#include <algorithm>

#include "memory.h"
#include "streams.h"

namespace emulator {
namespace {

constexpr unsigned ASSIGN_DEFAULT = 1;

struct Membership {
    Graph* graph;
    size_t position;
};

auto& graphs = immortal<Table<Graph>>();
auto& memberships = immortal<Table<Membership>>();

// `fill` completes the node, or refuses it.
Result add_node(Handle* handle, Handle graph_handle, const Handle* after, size_t count, NodeType type,
                const std::function<void(Graph&, Node&)>& fill) {
    return with_graphs([&] {
        Graph& graph = *graphs[graph_handle];
        Node node{};
        node.handle = new_handle(), node.type = type;
        refuse_unless(after || count == 0);
        for (size_t i = 0; i < count; ++i) {
            const Membership earlier = *memberships[after[i]];
            refuse_unless(earlier.graph == &graph && !std::count(after, after + i, after[i]));
            node.after.push_back(earlier.position);
        }
        fill(graph, node);
        *handle = memberships.add(std::make_shared<Membership>(Membership{&graph, graph.nodes.size()}), node.handle);
        graph.nodes.push_back(std::move(node));
    });
}

void make_conditional(Graph& graph, Node& node, ConditionalParameters& parameters) {
    const bool is_loop = parameters.type == ConditionalType::While;
    require(is_loop || (parameters.type == ConditionalType::If && parameters.body_count == 1),
            "a kind of conditional node that is not emulated");
    refuse_unless(parameters.body_count == 1);
    node.context = find_context(parameters.context);
    // A condition serves one node, in the graph that it was made for.
    const auto uses_it = [&](const Node& other) { return other.condition == parameters.condition; };
    refuse_unless(graph.conditions.count(parameters.condition));
    refuse_unless(graph.condition_contexts.at(parameters.condition) == node.context);
    refuse_unless(std::none_of(graph.nodes.begin(), graph.nodes.end(), uses_it));

    node.condition = parameters.condition, node.conditional_type = parameters.type;
    node.body = std::make_shared<Graph>();
    node.body->body_handle = graphs.add(node.body);
    parameters.bodies = &node.body->body_handle;
}

void refuse_unless_zero_after(const NodeParameters& parameters, size_t used_bytes) {
    const auto is_zero = [](auto value) { return value == 0; };
    refuse_unless(std::all_of(parameters.reserved, std::end(parameters.reserved), is_zero));
    refuse_unless(std::all_of(parameters.bytes + used_bytes, std::end(parameters.bytes), is_zero));
}

void destroy_graph(Handle handle) {
    const auto graph = graphs.remove(handle);
    for (const Node& node : graph->nodes) {
        memberships.remove(node.handle);
        if (node.body) destroy_graph(node.body->body_handle);
    }
}

}  // namespace

Node* Graph::find(Handle handle) {
    for (Node& node : nodes) {
        if (node.handle == handle) return &node;
        if (Node* inner = node.body ? node.body->find(handle) : nullptr) return inner;
    }
    return nullptr;
}

std::shared_ptr<Graph> find_graph(Handle graph) { return graphs[graph]; }

Node& find_node(Handle node) {
    const Membership membership = *memberships[node];
    return membership.graph->nodes[membership.position];
}

void set_kernel(Node& node, const KernelParameters& parameters) {
    refuse_unless(node.type == NodeType::Kernel);
    // A function has its own context, so the one that is named counts only for a library's kernel.
    SharedContext context;
    if (parameters.function) {
        context = find_function(parameters.function)->context;
    } else {
        refuse_unless(is_library_kernel(parameters.kernel));
        context = parameters.context ? find_context(parameters.context) : current_context();
    }
    Launch launch(parameters, find_function(parameters.function ? parameters.function : parameters.kernel, context), context);
    if (node.launch) launch.set_concurrency(node.launch->concurrency());
    node.launch = launch, node.context = context;
}

Result with_graphs(const Work& body) {
    static std::mutex lock;
    return in_context([&] {
        std::lock_guard guard(lock);
        body();
    });
}

extern "C" {

Result cuGraphCreate(Handle* graph, unsigned flags) {
    return with_graphs([&] { refuse_unless(flags == 0), *graph = graphs.add(); });
}

Result cuGraphDestroy(Handle graph) {
    return with_graphs([&] {
        require(!graphs[graph]->body_handle, "a body is destroyed, which its node owns");
        destroy_graph(graph);
    });
}

Result cuGraphConditionalHandleCreate(Handle* condition, Handle graph, Handle context, unsigned value, unsigned flags) {
    require_driver(12030);
    return with_graphs([&] {
        refuse_unless(flags <= ASSIGN_DEFAULT);
        const SharedContext owner = find_context(context);
        graphs[graph]->conditions[*condition = new_handle()] = flags ? std::optional(value) : std::nullopt;
        graphs[graph]->condition_contexts[*condition] = owner;
    });
}

Result cuGraphAddEmptyNode(Handle* handle, Handle graph, const Handle* after, size_t count) {
    return add_node(handle, graph, after, count, NodeType::Empty, [](Graph&, Node&) {});
}

Result cuGraphAddKernelNode_v2(Handle* handle, Handle graph, const Handle* after, size_t count,
                               const KernelParameters* parameters) {
    return add_node(handle, graph, after, count, NodeType::Kernel,
                    [&](Graph&, Node& node) { set_kernel(node, *parameters); });
}

Result cuGraphAddMemsetNode(Handle* handle, Handle graph, const Handle* after, size_t count,
                            const MemsetParameters* parameters, Handle context) {
    return add_node(handle, graph, after, count, NodeType::Memset, [&](Graph&, Node& node) {
        node.context = find_context(context);
        node.work = memset_work(*parameters, node.context->device);
    });
}

Result cuGraphAddMemcpyNode(Handle* handle, Handle graph, const Handle* after, size_t count, const Copy3D* copy,
                            Handle context) {
    return add_node(handle, graph, after, count, NodeType::Memcpy, [&](Graph&, Node& node) {
        node.context = find_context(context);
        node.work = copy_work(*copy, node.context->device);
    });
}

Result cuGraphAddHostNode(Handle* handle, Handle graph, const Handle* after, size_t count,
                          const HostParameters* parameters) {
    return add_node(handle, graph, after, count, NodeType::Host, [&](Graph&, Node& node) {
        node.work = [host = *parameters] { call_host([&] { host.function(host.data); }); };
    });
}

Result cuGraphAddNode(Handle* handle, Handle graph, const Handle* after, size_t count, NodeParameters* parameters) {
    require_driver(12020);
    return add_node(handle, graph, after, count, parameters->type, [&](Graph& owner, Node& node) {
        if (node.type == NodeType::Conditional) {
            refuse_unless_zero_after(*parameters, sizeof parameters->conditional);
            make_conditional(owner, node, parameters->conditional);
        } else {
            require(node.type == NodeType::Kernel, "cuGraphAddNode is emulated only for kernels and conditionals");
            refuse_unless_zero_after(*parameters, sizeof parameters->kernel);
            set_kernel(node, parameters->kernel);
        }
    });
}

Result cuGraphAddNode_v2(Handle* handle, Handle graph, const Handle* after, const void* edges, size_t count,
                         NodeParameters* parameters) {
    require_driver(12030);
    require(!edges, "data on edges is not emulated");
    return cuGraphAddNode(handle, graph, after, count, parameters);
}

Result cuGraphKernelNodeSetParams_v2(Handle node, const KernelParameters* parameters) {
    return with_graphs([&] { set_kernel(find_node(node), *parameters); });
}

Result cuGraphKernelNodeSetAttribute(Handle handle, int attribute, const int* value) {
    return with_graphs([&] {
        Node& node = find_node(handle);
        refuse_unless(node.type == NodeType::Kernel);
        require(attribute == COOPERATIVE_ATTRIBUTE, "an attribute of a node that is not emulated");
        node.launch->set_concurrency(Concurrency(*value != 0));
    });
}

}  // extern "C"
}  // namespace emulator

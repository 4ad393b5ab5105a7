// Executable graphs. A run takes nodes one at a time, in a seeded order that their edges allow.
//
// A cooperative kernel is the exception: it runs beside other nodes, so that two of them can meet.

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "graphs.h"
#include "memory.h"
#include "streams.h"

namespace emulator {

// The values of the conditions in one run of a graph.
struct Conditions {
    std::mutex lock;
    std::map<Handle, std::optional<unsigned>> values;

    void start(const Graph& graph) {
        values.insert(graph.conditions.begin(), graph.conditions.end());
        for (const Node& node : graph.nodes)
            if (node.body) start(*node.body);
    }

    bool holds(Handle condition) {
        std::lock_guard guard(lock);
        require(values.at(condition).has_value(), "a condition with no default is tested before it is set");
        return *values.at(condition);
    }
};

namespace {

struct Instance {
    Graph graph;
    // Keeps count of the instances of the graph that it came from.
    std::shared_ptr<char> origin;
    Point last_run;
};

auto& instances = immortal<Table<Instance>>();

Graph deep_copy(Graph graph) {
    graph.instances = nullptr;
    for (Node& node : graph.nodes)
        if (node.body) node.body = std::make_shared<Graph>(deep_copy(*node.body));
    return graph;
}

// All that is in a body must be in the context of its node.
bool is_valid(const Graph& graph, const SharedContext& only_context = nullptr) {
    size_t conditionals = 0;
    for (const Node& node : graph.nodes) {
        if (graph.body_handle && node.type == NodeType::Host) return false;
        if (only_context && node.context && node.context != only_context) return false;
        if (node.body && !is_valid(*node.body, node.context)) return false;
        conditionals += bool(node.body);
    }
    return conditionals == graph.conditions.size();
}

void run_graph(const Graph& graph, Conditions& conditions);

void run_node(const Node& node, Conditions& conditions) {
    if (node.launch) node.launch->run(&conditions);
    if (node.work) node.work();
    while (node.body && !has_trapped() && conditions.holds(node.condition)) {
        run_graph(*node.body, conditions);
        if (node.conditional_type == ConditionalType::If) break;
    }
}

// Nodes that run on threads of their own.
class Background {
public:
    bool is_idle() const { return threads.empty(); }

    void start(size_t node, Work work) {
        threads[node] = std::thread([this, node, work] {
            work();
            std::lock_guard guard(lock);
            ended.push_back(node);
            has_ended.notify_one();
        });
    }

    size_t await_any() {
        std::unique_lock guard(lock);
        has_ended.wait(guard, [&] { return !ended.empty(); });
        const size_t node = ended.back();
        ended.pop_back();
        threads.extract(node).mapped().join();
        return node;
    }

private:
    std::mutex lock;
    std::condition_variable has_ended;
    std::vector<size_t> ended;
    std::map<size_t, std::thread> threads;
};

void run_graph(const Graph& graph, Conditions& conditions) {
    std::vector<size_t> ready, awaited;
    std::vector<std::vector<size_t>> followers(graph.nodes.size());
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
        awaited.push_back(graph.nodes[i].after.size());
        if (awaited[i] == 0) ready.push_back(i);
        for (size_t earlier : graph.nodes[i].after) followers[earlier].push_back(i);
    }
    const auto finish = [&](size_t node) {
        for (size_t follower : followers[node])
            if (--awaited[follower] == 0) ready.push_back(follower);
    };
    for (Background background; !ready.empty() || !background.is_idle();) {
        if (ready.empty()) {
            finish(background.await_any());
            continue;
        }
        std::swap(ready[choose(ready.size())], ready.back());
        const size_t next = ready.back();
        ready.pop_back();
        const Node& node = graph.nodes[next];
        const Work work = [&node, &conditions] {
            if (node.is_enabled && !has_trapped()) run_node(node, conditions);
        };
        if (node.launch && node.launch->concurrency() == Concurrency::Cooperative) background.start(next, work);
        else work(), finish(next);
    }
}

// Gives `fresh` what an update leaves alone in `old`, or says why it cannot take its place.
UpdateReport inherit(Graph& fresh, const Graph& old) {
    if (fresh.nodes.size() != old.nodes.size()) return {UpdateResult::TopologyChanged, 0, 0};
    for (size_t i = 0; i < old.nodes.size(); ++i) {
        Node& node = fresh.nodes[i];
        const Node& was = old.nodes[i];
        const auto refusal = [&](UpdateResult result) { return UpdateReport{result, node.handle, 0}; };
        if (node.after != was.after) return refusal(UpdateResult::TopologyChanged);
        if (node.type != was.type) return refusal(UpdateResult::TypeChanged);
        if (node.conditional_type != was.conditional_type) return refusal(UpdateResult::ParametersChanged);
        if (node.context != was.context)
            return refusal(node.launch ? UpdateResult::UnsupportedFunctionChange : UpdateResult::ParametersChanged);
        if (node.launch && node.launch->concurrency() != was.launch->concurrency())
            return refusal(UpdateResult::AttributesChanged);
        if (node.body)
            if (const UpdateReport inner = inherit(*node.body, *was.body); inner.result != UpdateResult::Success)
                return inner;
        node.handle = was.handle, node.is_enabled = was.is_enabled;
    }
    return {};
}

// The node must still be in the graph that was instantiated, and cannot change its context.
Result change_node(Handle instance, Handle handle, const std::function<void(Node&)>& change) {
    return with_graphs([&] {
        Node* node = instances[instance]->graph.find(find_node(handle).handle);
        refuse_unless(node);
        Node changed = *node;
        change(changed);
        refuse_unless(changed.context == node->context);
        *node = std::move(changed);
    });
}

}  // namespace

extern "C" {

Result cuGraphInstantiateWithFlags(Handle* instance, Handle handle, unsigned long long flags) {
    return with_graphs([&] {
        require(flags == 0, "flags for instantiation are not emulated");
        const auto graph = find_graph(handle);
        refuse_unless(!graph->body_handle && is_valid(*graph));
        // A graph with a conditional node has one instance at a time.
        refuse_unless(graph->conditions.empty() || graph->instances.use_count() == 1, NOT_SUPPORTED);
        *instance = instances.add(std::make_shared<Instance>(Instance{deep_copy(*graph), graph->instances, {}}));
    });
}

Result cuGraphExecDestroy(Handle instance) {
    return with_graphs([&] { instances.remove(instance); });
}

Result cuGraphUpload(Handle instance, Handle stream) {
    return with_graphs([&] { instances[instance], end_of(stream); });
}

Result cuGraphLaunch(Handle handle, Handle stream) {
    Point end;
    const Result result = with_graphs([&] {
        Instance& instance = *instances[handle];
        end = instance.last_run = enqueue(stream, [graph = deep_copy(instance.graph), previous = instance.last_run] {
            previous.await();
            Conditions conditions;
            conditions.start(graph);
            run_graph(graph, conditions);
        });
    });
    return result ? result : finish_if_blocking(end);
}

Result cuGraphExecUpdate_v2(Handle handle, Handle graph, UpdateReport* report) {
    return with_graphs([&] {
        Instance& instance = *instances[handle];
        Graph fresh = deep_copy(*find_graph(graph));
        refuse_unless(is_valid(fresh));
        *report = inherit(fresh, instance.graph);
        refuse_unless(report->result == UpdateResult::Success, GRAPH_EXEC_UPDATE_FAILURE);
        instance.graph = std::move(fresh);
    });
}

Result cuGraphExecKernelNodeSetParams_v2(Handle instance, Handle handle, const KernelParameters* parameters) {
    return change_node(instance, handle, [&](Node& node) { set_kernel(node, *parameters); });
}

Result cuGraphExecMemsetNodeSetParams(Handle instance, Handle handle, const MemsetParameters* parameters, Handle context) {
    return change_node(instance, handle, [&](Node& node) {
        refuse_unless(node.type == NodeType::Memset && find_context(context) == node.context);
        require(parameters->height == 1, "an update of a 2-D memset is not emulated");
        node.work = memset_work(*parameters, node.context->device);
    });
}

Result cuGraphExecMemcpyNodeSetParams(Handle instance, Handle handle, const Copy3D* copy, Handle context) {
    return change_node(instance, handle, [&](Node& node) {
        refuse_unless(node.type == NodeType::Memcpy && find_context(context) == node.context);
        refuse_unless(copy->height == 1 && copy->depth == 1);
        node.work = copy_work(*copy, node.context->device);
    });
}

Result cuGraphNodeSetEnabled(Handle instance, Handle handle, unsigned is_enabled) {
    return change_node(instance, handle, [&](Node& node) {
        refuse_unless(node.type == NodeType::Kernel || node.type == NodeType::Memset || node.type == NodeType::Memcpy);
        node.is_enabled = is_enabled;
    });
}

// For kernels, which declare it themselves.
void cudaGraphSetConditional(Handle condition, unsigned value) {
    Conditions* conditions = this_job().conditions;
    require(conditions && conditions->values.count(condition), "a kernel sets a condition that its graph does not have");
    std::lock_guard guard(conditions->lock);
    conditions->values.at(condition) = value;
}

}  // extern "C"
}  // namespace emulator

// Green contexts, and the sets of multiprocessors that they are made from. Sets round as on an H100.

#include <algorithm>

#include "stalls.h"

namespace emulator {
namespace {

constexpr unsigned IGNORE_COSCHEDULING = 1, MAX_CLUSTER_SIZE = 2, WITH_DEFAULT_STREAM = 1;
constexpr unsigned COSCHEDULED = 8, PAIR = 2;

// Its multiprocessors are in clusters of uneven size, which hold one group fewer than division gives.
constexpr unsigned H100_SMALLEST_GROUPS = 15;

// What a `Resource` stands for.
struct Share {
    int device;
    Multiprocessors multiprocessors;
    // The split that gave it, or 0 if it is all of a device or a context.
    Handle split;
};

auto& shares = immortal<Table<Share>>();
auto& descriptors = immortal<Table<Share>>();
auto& green_contexts = immortal<Table<Context>>();

Result with_green_contexts(const Work& body) {
    require_driver(12040);
    return initialised(body);
}

Resource resource_for(const Share& share, unsigned alignment = COSCHEDULED) {
    Resource resource{};
    if (share.multiprocessors.none()) return resource;
    resource.type = ResourceType::Multiprocessors;
    resource.share = shares.add(std::make_shared<Share>(share));
    resource.count = share.multiprocessors.count();
    if (driver_version() >= 13000) resource.min_partition = resource.alignment = alignment;
    return resource;
}

Resource resource_of(const Context& context, ResourceType type) {
    refuse_unless(type == ResourceType::Multiprocessors, INVALID_RESOURCE_TYPE);
    return resource_for({context.device, context.multiprocessors, 0});
}

Share share_in(const Resource& resource) {
    refuse_unless(resource.type == ResourceType::Multiprocessors, INVALID_RESOURCE_TYPE);
    const Share share = *shares[resource.share];
    require(resource.count == share.multiprocessors.count(), "a resource has been written to");
    return share;
}

// Takes pairs from alternate ends, as the numbers of a real group are not consecutive.
Multiprocessors take_group(Multiprocessors& rest, unsigned size) {
    Multiprocessors group;
    for (unsigned taken = 0; taken < size; ++taken) {
        const bool from_top = taken / PAIR % 2;
        unsigned next = from_top ? MAX_MULTIPROCESSORS - 1 : 0;
        while (!rest[next]) next += from_top ? -1 : 1;
        rest.reset(next), group.set(next);
    }
    return group;
}

}  // namespace

extern "C" {

Result cuDeviceGetDevResource(int device, Resource* resource, ResourceType type) {
    return with_green_contexts([&] { refuse_unless_device(device), *resource = resource_of(*primary_context(device), type); });
}

Result cuCtxGetDevResource(Handle context, Resource* resource, ResourceType type) {
    return with_green_contexts([&] { *resource = resource_of(*find_context(context), type); });
}

Result cuGreenCtxGetDevResource(Handle green, Resource* resource, ResourceType type) {
    return with_green_contexts([&] { *resource = resource_of(*green_contexts[green], type); });
}

Result cuDevSmResourceSplitByCount(Resource* groups, unsigned* count, const Resource* input, Resource* remainder,
                                   unsigned flags, unsigned min_size) {
    return with_green_contexts([&] {
        refuse_unless(count && input && flags <= (driver_version() >= 12050 ? MAX_CLUSTER_SIZE : 0));
        Share rest = share_in(*input);
        refuse_unless(!rest.split, INVALID_RESOURCE_CONFIGURATION);
        const unsigned total = input->count, unit = flags == IGNORE_COSCHEDULING ? PAIR : COSCHEDULED;
        refuse_unless(min_size <= total && (!groups || *count > 0));

        const unsigned size = std::min<unsigned>(round_up(std::max(min_size, 1u), unit), total);
        const bool is_uneven = total == H100_MULTIPROCESSORS && size == COSCHEDULED && unit == COSCHEDULED;
        const unsigned possible = is_uneven ? H100_SMALLEST_GROUPS : total / size;
        *count = groups ? std::min(*count, possible) : possible;
        if (!groups) return;

        rest.split = new_handle();
        for (unsigned i = 0; i < *count; ++i)
            groups[i] = resource_for({rest.device, take_group(rest.multiprocessors, size), rest.split}, unit);
        if (remainder) *remainder = resource_for(rest, PAIR);
    });
}

Result cuDevResourceGenerateDesc(Handle* descriptor, const Resource* resources, unsigned count) {
    return with_green_contexts([&] {
        refuse_unless(descriptor && resources && count > 0);
        Share all = share_in(resources[0]);
        for (unsigned i = 1; i < count; ++i) {
            const Share next = share_in(resources[i]);
            refuse_unless(next.split && next.split == all.split, INVALID_RESOURCE_CONFIGURATION);
            refuse_unless((next.multiprocessors & all.multiprocessors).none(), INVALID_RESOURCE_CONFIGURATION);
            all.multiprocessors |= next.multiprocessors;
        }
        *descriptor = descriptors.add(std::make_shared<Share>(all));
    });
}

Result cuGreenCtxCreate(Handle* green, Handle descriptor, int device, unsigned flags) {
    return with_green_contexts([&] {
        refuse_unless_device(device);
        const Share share = *descriptors[descriptor];
        refuse_unless(flags == WITH_DEFAULT_STREAM && share.device == device);
        const SharedContext context(new Context{device, share.multiprocessors, new_handle()});
        contexts().add(context, context->handle);
        *green = green_contexts.add(context, context->green);
    });
}

Result cuGreenCtxDestroy(Handle green) {
    return with_green_contexts([&] {
        const SharedContext context = green_contexts.remove(green);
        require(context->streams == 0 || has_trapped(), "a green context is destroyed before its streams");
        context->is_destroyed = true;
        contexts().remove(context->handle);
    });
}

Result cuCtxFromGreenCtx(Handle* context, Handle green) {
    return with_green_contexts([&] { *context = green_contexts[green]->handle; });
}

// Priorities are hints, which have no effect here.
Result cuGreenCtxStreamCreate(Handle* stream, Handle green, unsigned flags, int) {
    require_driver(12050);
    return initialised([&] { refuse_unless(flags == NON_BLOCKING), *stream = create_stream(green_contexts[green]); });
}

Result cuStreamGetGreenCtx(Handle stream, Handle* green) {
    return with_green_contexts([&] { *green = context_of(stream)->green; });
}

}  // extern "C"
}  // namespace emulator

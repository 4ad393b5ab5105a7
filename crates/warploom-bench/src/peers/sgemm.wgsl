// c = a * b for square matrices whose side is a multiple of 16, by tiles in shared memory.

const TILE = 16u;

struct Params { n: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

var<workgroup> a_tile: array<array<f32, TILE>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) own: vec3<u32>) {
    let n = params.n;
    var sum = 0.0;
    for (var first = 0u; first < n; first += TILE) {
        a_tile[own.y][own.x] = a[id.y * n + first + own.x];
        b_tile[own.y][own.x] = b[(first + own.y) * n + id.x];
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            sum = fma(a_tile[own.y][k], b_tile[k][own.x], sum);
        }
        workgroupBarrier();
    }
    c[id.y * n + id.x] = sum;
}

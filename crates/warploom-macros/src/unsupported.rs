//! Finds what no kernel can do, wherever it stands in a function.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{
    Attribute, Block, Error, Expr, ExprCall, ExprMethodCall, Item, Path, PathArguments, Result,
    ReturnType, Signature, Type, TypePath,
};

pub const NO_HEAP: &str = "use an array, shared memory, or data that the kernel takes";

/// The error for something that kernel code lacks, with what to write in its place.
pub fn unsupported<T>(tokens: impl ToTokens, what: &str, advice: &str) -> Result<T> {
    let message = format!("kernel code cannot use {what}; {advice}");
    Err(Error::new_spanned(tokens, message))
}

pub fn check_signature(signature: &Signature) -> Result<()> {
    if let Some(token) = signature.asyncness {
        return unsupported(token, "`async`", "a launch is asynchronous already");
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && let Type::ImplTrait(_) = **ty
    {
        let advice = "name the type, or take a closure and call it";
        return unsupported(ty, "`impl Trait` as a result", advice);
    }
    let mut search = Search(Ok(()));
    search.visit_signature(signature);
    search.0
}

pub fn check_body(body: &Block) -> Result<()> {
    let mut search = Search(Ok(()));
    search.visit_block(body);
    search.0
}

/// Holds the first error.
struct Search(Result<()>);

impl Search {
    fn refuse(&mut self, tokens: impl ToTokens, what: &str, advice: &str) {
        if self.0.is_ok() {
            self.0 = unsupported(tokens, what, advice);
        }
    }

    fn refuse_heap(&mut self, tokens: impl ToTokens, name: impl std::fmt::Display) {
        self.refuse(tokens, &format!("`{name}`, which needs a heap"), NO_HEAP);
    }
}

impl Visit<'_> for Search {
    /// An inner item is not kernel code.
    fn visit_item(&mut self, _: &Item) {}

    fn visit_attribute(&mut self, attribute: &Attribute) {
        // The syntax tree would not obey these.
        if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
            self.refuse(attribute, "`#[cfg]` in a function", "write `if cfg!(..)`");
        }
    }

    fn visit_type(&mut self, ty: &Type) {
        match ty {
            Type::TraitObject(_) => self.refuse(ty, "`dyn`", "use a type parameter or an enum"),
            Type::FnPtr(_) => self.refuse(ty, "a function pointer", "take an `impl Fn`"),
            Type::Ptr(_) => self.refuse(ty, "a raw pointer", "use a slice and an index"),
            Type::Never(_) => self.refuse(ty, "`!`", "write the `panic!` where it is needed"),
            _ => {}
        }
        visit::visit_type(self, ty);
    }

    fn visit_type_path(&mut self, ty: &TypePath) {
        if let Some(last) = ty.path.segments.last() {
            let arguments = match &last.arguments {
                PathArguments::AngleBracketed(arguments) => arguments.args.len(),
                _ => 0,
            };
            let name = last.ident.to_string();
            if (is_collection(&name) || name == "Vec" && arguments == 1)
                && may_be_standard(&ty.path, 1)
            {
                self.refuse_heap(ty, name);
            }
        }
        visit::visit_type_path(self, ty);
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        if let Expr::Path(function) = &*call.func
            && let Some(owner) = function.path.segments.iter().nth_back(1)
        {
            // A `Vec` may be the user's geometry, but then it is not made of one value.
            let (name, arguments) = (owner.ident.to_string(), call.args.len());
            let is_vector = name == "Vec" && arguments <= 1;
            if (is_collection(&name) || is_vector) && may_be_standard(&function.path, 2) {
                self.refuse_heap(function, name);
            }
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        let allocates = ["collect", "to_string", "to_vec"];
        if allocates.iter().any(|name| call.method == name) && call.args.is_empty() {
            self.refuse_heap(&call.method, &call.method);
        }
        visit::visit_expr_method_call(self, call);
    }
}

fn is_collection(name: &str) -> bool {
    let names = "String VecDeque HashMap HashSet BTreeMap BTreeSet BinaryHeap";
    names.split(' ').any(|collection| collection == name)
}

/// Whether what comes before a path's last `names` could lead to the standard library. So `self::Vec` is
/// the user's. A `Box` or an `Arc` is theirs too often to go by its name, and is left to rustc.
fn may_be_standard(path: &Path, names: usize) -> bool {
    let root = &path.segments[0].ident;
    path.segments.len() == names || root == "std" || root == "alloc"
}

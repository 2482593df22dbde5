import streamlit as st

from parts.shared.navigation import page_header, scroll_to_top
from parts.shared.text import escape, show_error
from parts.variants.view import show_new_variant, show_variant, show_variant_list
from redraft.core.project import Project
from redraft.library.queries.variants import all_variants

page_header(
    "Variants", "A variant is one way of answering: its prompts, strategy, models and tools."
)

if message := st.session_state.pop("variant-saved", None):
    st.toast(escape(message), icon=":material/check:")

project = Project.default()
variants = {variant.name: variant for variant in all_variants(project)}
name = st.query_params.get("variant")
scroll_to_top(f"{name}:{st.query_params.get('new')}")

if st.query_params.get("new"):
    show_new_variant(project, variants, copy_of=variants.get(name or ""))
elif name in variants:
    show_variant(project, variants[name])
else:
    if name:
        show_error(f'There is no variant called "{name}".')
    show_variant_list(project, variants)

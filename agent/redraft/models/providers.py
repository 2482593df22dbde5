"""The providers that Connect offers by name. Any other compatible server works too."""

from dataclasses import dataclass

from redraft.core.settings import Api

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Provider:
    """`variables` may hold its key. One that is not `hosted` runs on the user's own machines."""

    url: str
    api: Api = "auto"
    variables: tuple[str, ...] = ()
    hosted: bool = True


PROVIDERS = {
    "OpenAI": Provider(OPENAI_URL),
    "Anthropic": Provider("https://api.anthropic.com", "anthropic", ("ANTHROPIC_API_KEY",)),
    "Gemini": Provider(
        "https://generativelanguage.googleapis.com", "gemini", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "Azure": Provider(""),
    "OpenRouter": Provider("https://openrouter.ai/api/v1", variables=("OPENROUTER_API_KEY",)),
    "Groq": Provider("https://api.groq.com/openai/v1", variables=("GROQ_API_KEY",)),
    "DeepSeek": Provider("https://api.deepseek.com", variables=("DEEPSEEK_API_KEY",)),
    "Mistral": Provider("https://api.mistral.ai/v1", variables=("MISTRAL_API_KEY",)),
    "Grok": Provider("https://api.x.ai/v1", variables=("XAI_API_KEY",)),
    "Ollama": Provider("http://localhost:11434/v1", hosted=False),
    "LM Studio": Provider("http://localhost:1234/v1", hosted=False),
    "vLLM": Provider("http://localhost:8000/v1", hosted=False),
    "Other": Provider("", hosted=False),
}

"""The works that a report may cite, by the form in which it cites them."""

from collections.abc import Iterable

from chirplab.report.page import Block, Reference

WORKS = {
    "Anderson and Rubin 1949": (
        "Anderson, T. W. and Rubin, H. (1949). Estimation of the parameters of a single equation in a "
        "complete system of stochastic equations. Annals of Mathematical Statistics 20, 46–63."
    ),
    "Arellano and Bover 1995": (
        "Arellano, M. and Bover, O. (1995). Another look at the instrumental variable estimation of "
        "error-components models. Journal of Econometrics 68, 29–51."
    ),
    "Bloom 1995": (
        "Bloom, H. S. (1995). Minimum detectable effects: a simple way to report the statistical power of "
        "experimental designs. Evaluation Review 19, 547–556."
    ),
    "Blondel et al. 2008": (
        "Blondel, V. D., Guillaume, J.-L., Lambiotte, R. and Lefebvre, E. (2008). Fast unfolding of "
        "communities in large networks. Journal of Statistical Mechanics, P10008."
    ),
    "Butts 2008": (
        "Butts, C. T. (2008). A relational event framework for social action. Sociological Methodology 38, "
        "155–200."
    ),
    "Fadaei, Moran and Yasseri 2026": (
        "Fadaei, F., Moran, J. C. and Yasseri, T. (2026). Gender dynamics and homophily in a social network "
        "of LLM agents. arXiv:2602.02606."
    ),
    "Fosdick et al. 2018": (
        "Fosdick, B. K., Larremore, D. B., Nishimura, J. and Ugander, J. (2018). Configuring random graph "
        "models with fixed degree sequences. SIAM Review 60, 315–355."
    ),
    "Fuller 1977": (
        "Fuller, W. A. (1977). Some properties of a modification of the limited information estimator. "
        "Econometrica 45, 939–953."
    ),
    "Holm 1979": (
        "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics 6, 65–70."
    ),
    "Jochmans 2018": (
        "Jochmans, K. (2018). Semiparametric analysis of network formation. Journal of Business & Economic "
        "Statistics 36, 705–713."
    ),
    "Krivitsky and Handcock 2014": (
        "Krivitsky, P. N. and Handcock, M. S. (2014). A separable model for dynamic networks. Journal of the "
        "Royal Statistical Society, Series B 76, 29–46."
    ),
    "Monroe, Colaresi and Quinn 2008": (
        "Monroe, B. L., Colaresi, M. P. and Quinn, K. M. (2008). Fightin' words: lexical feature selection "
        "and evaluation for identifying the content of political conflict. Political Analysis 16, 372–403."
    ),
    "Newman 2003": "Newman, M. E. J. (2003). Mixing patterns in networks. Physical Review E 67, 026126.",
    "Simonsohn, Simmons and Nelson 2020": (
        "Simonsohn, U., Simmons, J. P. and Nelson, L. D. (2020). Specification curve analysis. Nature Human "
        "Behaviour 4, 1208–1214."
    ),
    "Wang et al. 2011": (
        "Wang, S., Linkletter, C., Maclure, M., Dore, D., Mor, V., Buka, S. and Wellenius, G. A. (2011). "
        "Future cases as present controls to adjust for exposure trend bias in case-only studies. "
        "Epidemiology. doi:10.1097/EDE.0b013e31821d09cd."
    ),
}


def references(blocks: Iterable[Block]) -> list[Reference]:
    """The works that the paragraphs among `blocks` cite."""
    text = " ".join(block for block in blocks if isinstance(block, str))
    return [Reference(work) for citation, work in sorted(WORKS.items()) if citation in text]
